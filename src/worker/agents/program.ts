import { closeSync, openSync, readSync } from "node:fs";
import { resolve } from "node:path";
import which from "which";
import type { AgentName } from "../config/choices.ts";
import { type Config, mistake } from "../config/config.ts";
import { searchPath } from "../system/environment.ts";
import { profiles } from "./profiles.ts";

function locate(program: string): string | null {
  return which.sync(program, { nothrow: true, path: searchPath() });
}

export function findExecutable({ agent, executable, file }: Config): string {
  const { command, install } = profiles[agent];
  const wanted = executable ?? (command as string);
  const found = locate(wanted);
  if (found) return resolve(found);
  const advice = executable
    ? "Check its path, and that it is executable."
    : `Install it with \`${install}\`.`;
  throw mistake(file, `cannot find the program ${wanted}. ${advice}`);
}

/** A script that names a missing interpreter would otherwise fail every task with status 127. */
export function checkInterpreter({ file }: Config, executable: string): void {
  const start = Buffer.alloc(256);
  const descriptor = openSync(executable, "r");
  readSync(descriptor, start);
  closeSync(descriptor);
  const interpreter = start.toString().match(/^#!\s*(?:\S*\/env\s+(?:-\S+\s+|\w+=\S*\s+)*)?([^\s\0]+)/)?.[1];
  if (interpreter && !locate(interpreter)) {
    throw mistake(
      file,
      `${executable} needs ${interpreter}, which is not on the worker's PATH. Install it, or add it there.`,
    );
  }
}

export function isInstalled(agent: AgentName): boolean {
  const { command } = profiles[agent];
  return command !== undefined && locate(command) !== null;
}
