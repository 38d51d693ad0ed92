import { statfsSync } from "node:fs";
import { IntrayError } from "../contract/errors.ts";
import { MiB } from "../contract/limits.ts";
import { checkLogin } from "./agents/private-home.ts";
import { checkInterpreter, findExecutable } from "./agents/program.ts";
import { usesCheckouts } from "./checkout/workspace.ts";
import { type Config, checkWorkspace } from "./config/config.ts";
import { Sandbox } from "./sandbox/sandbox.ts";
import { Trouble } from "./trouble.ts";

const leastFreeSpace = 16 * MiB;

/** What must hold for a worker to start at all. */
export async function checkRunnable(config: Config): Promise<{ executable: string; usesCheckouts: boolean }> {
  checkPlatform();
  checkWorkspace(config);
  const executable = findExecutable(config);
  checkInterpreter(config, executable);
  const checkouts = await usesCheckouts(config);
  await new Sandbox(config, executable, process.env).check().catch(({ message }) => {
    throw new IntrayError("invalid_argument", message);
  });
  return { executable, usesCheckouts: checkouts };
}

/** What must hold before each task, and can stop holding while the worker runs. */
export function checkReady(config: Config): void {
  checkWorkspace(config);
  checkInterpreter(config, findExecutable(config));
  checkLogin(config);
  const { bavail, bsize } = statfsSync(config.stateDir);
  if (bavail * bsize < leastFreeSpace) throw new Trouble(`The disk that holds ${config.stateDir} is full.`);
}

export function checkPlatform(): void {
  if (process.platform === "linux" || process.platform === "darwin") return;
  throw new IntrayError(
    "invalid_argument",
    "The worker can keep track of an agent's processes only on Linux and macOS. On Windows, run it in WSL.",
  );
}
