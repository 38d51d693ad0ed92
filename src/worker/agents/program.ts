import { resolve } from "node:path";
import which from "which";
import type { AgentName } from "../config/choices.ts";
import { type Config, mistake } from "../config/config.ts";
import type { Program } from "../system/processes.ts";
import type { Job } from "../tasks/job.ts";
import { type Launch, profiles } from "./profiles.ts";

export function findExecutable({
  agent,
  executable,
  file,
}: Pick<Config, "agent" | "executable" | "file">): string {
  const { command, install } = profiles[agent];
  const wanted = executable ?? (command as string);
  const found = which.sync(wanted, { nothrow: true });
  if (found) return resolve(found);
  const advice = executable
    ? "Check its path, and that it is executable."
    : `Install it with \`${install}\`.`;
  throw mistake(file, `cannot find the program ${wanted}. ${advice}`);
}

export function isInstalled(agent: AgentName): boolean {
  const { command } = profiles[agent];
  return command !== undefined && which.sync(command, { nothrow: true }) !== null;
}

/** The agent as it is started for a job. The configuration's `args` come after the profile's own. */
export function programFor({ worker, folder }: Job, { args = [], env }: Launch): Program {
  return {
    executable: worker.executable,
    args: [...args, ...(worker.config.args ?? [])],
    cwd: folder,
    env: { ...worker.environment, PWD: folder, ...env },
  };
}
