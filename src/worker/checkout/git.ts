import { once } from "node:events";
import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { MINUTE } from "../../contract/limits.ts";
import { streamTo } from "../../disk.ts";
import { type Child, type Program, spawnProgram } from "../system/processes.ts";
import { describeExit } from "../system/run.ts";
import { keepTail } from "../system/text.ts";

export interface GitOptions {
  /** A file to give it as its input. */
  from?: string;
  input?: string;
  /** A file to add its output to. */
  to?: string;
  env?: NodeJS.ProcessEnv;
}

/** Runs git in one repository, and gives its output without the last line break. */
export type Git = (args: string[], options?: GitOptions) => Promise<string>;

export class GitError extends Error {
  constructor(
    message: string,
    readonly status: number | null,
  ) {
    super(message);
  }
}

export const identity = { name: "Intray", email: "worker@intray.invalid" };

/** The environment for a commit that is the worker's own. */
export const committer = {
  GIT_AUTHOR_NAME: identity.name,
  GIT_AUTHOR_EMAIL: identity.email,
  GIT_COMMITTER_NAME: identity.name,
  GIT_COMMITTER_EMAIL: identity.email,
};

const longestRun = 10 * MINUTE;
const settings = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.fsync=all",
  "gc.auto=0",
  "maintenance.auto=false",
];

/** With no filters configured, nothing in a tree's `.gitattributes` can name a program to run. */
export const withoutUserSettings = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** Git with the worker's own rights. Never use it in a folder that a sandbox has been able to write to. */
export function trustedGit(cwd: string): Git {
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...inherited } = process.env;
  return gitBy(cwd, async (program) => spawnProgram({ ...program, env: { ...inherited, ...program.env } }));
}

/** Git, in processes that `start` makes. */
export function gitBy(cwd: string, start: (program: Program) => Promise<Child>): Git {
  return async (args, { from, input = "", to, env = {} } = {}) => {
    const child = await start({
      executable: "git",
      args: [...settings.flatMap((one) => ["-c", one]), ...args],
      cwd,
      env,
    });
    const timer = setTimeout(() => child.kill("SIGKILL"), longestRun);
    const errors = keepTail([child.stderr]);
    if (from)
      createReadStream(from)
        .on("error", () => child.kill())
        .pipe(child.stdin);
    else child.stdin.end(input);
    try {
      const [[status, signal], output] = await Promise.all([
        once(child, "close"),
        to ? pipeline(child.stdout, streamTo(to, { flags: "a", flush: true })) : text(child.stdout),
      ]);
      if (status !== 0)
        throw new GitError(`git ${args[0]} ${describeExit(status, signal)}: ${errors()}`, status);
      return (output ?? "").replace(/\n$/, "");
    } finally {
      clearTimeout(timer);
      child.kill("SIGKILL");
    }
  };
}

/** The items of a list that git printed with `-z`, or one a line. */
export function items(output: string, separator = "\0"): string[] {
  return output.split(separator).filter(Boolean);
}

export function succeeds(run: Promise<unknown>): Promise<boolean> {
  return run.then(
    () => true,
    () => false,
  );
}
