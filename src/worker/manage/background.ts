import { spawn } from "node:child_process";
import { closeSync, fstatSync, openSync, readFileSync, renameSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient, IntrayError } from "../../client/index.ts";
import { MiB, SECOND } from "../../contract/limits.ts";
import { type Config, readCredential } from "../config/config.ts";
import { isRefusal } from "../connection.ts";
import { checkRunnable } from "../readiness.ts";
import { createState, stateIn } from "../state/state.ts";
import { findRunning } from "./presence.ts";

const largestLog = 5 * MiB;
const longestStop = 30 * SECOND;

/** Runs Node with `args`, a foreground worker, apart from this terminal. Returns once it is ready. */
export async function startInBackground(config: Config, args: string[]): Promise<void> {
  if (findRunning(stateIn(config.stateDir)).length > 0) return;
  await checkRunnable(config);
  await checkCredential(config);

  const { log } = createState(config.stateDir);
  if ((statSync(log, { throwIfNoEntry: false })?.size ?? 0) > largestLog) renameSync(log, `${log}.old`);
  const output = openSync(log, "a", 0o600);
  const { size: earlier } = fstatSync(output);
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", output, output, "ipc"] });
  closeSync(output);

  const ready = await new Promise<boolean>((resolve, reject) => {
    child.on("message", () => resolve(true));
    child.on("exit", () => resolve(false));
    child.on("error", reject);
  });
  if (!ready) {
    const said = readFileSync(log).subarray(earlier).toString().trim();
    throw new IntrayError("unavailable", `The worker did not start. It said: ${said}`);
  }
  child.disconnect();
  child.unref();
}

/** A server that is down is no reason not to start. A refused credential would stop the worker unseen. */
async function checkCredential(config: Config): Promise<void> {
  const client = createClient({ ...readCredential(config), retries: 0 });
  await client.getMailbox({}, { signal: AbortSignal.timeout(5 * SECOND) }).catch((error) => {
    if (isRefusal(error, "unauthenticated")) throw error;
  });
}

/** Returns once the worker, and so each of its agents, is gone. */
export async function stopWorker({ stateDir }: Config): Promise<void> {
  const state = stateIn(stateDir);
  const giveUpAt = Date.now() + longestStop;
  for (const { pid } of findRunning(state)) process.kill(pid, "SIGTERM");
  for (let [worker] = findRunning(state); worker; [worker] = findRunning(state)) {
    if (Date.now() > giveUpAt) {
      throw new IntrayError(
        "unavailable",
        `The worker, process ${worker.pid}, has not stopped. See ${state.log}.`,
      );
    }
    await sleep(50);
  }
}
