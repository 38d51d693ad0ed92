import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../contract/limits.ts";
import { listProcesses, type Process } from "./process-table.ts";

export interface Program {
  executable: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export type Child = ChildProcessWithoutNullStreams;

const politeFor = 2 * SECOND;
const giveUpAfter = 15 * SECOND;

/** Starts a program in a process group of its own. */
export function spawnProgram({ executable, args, cwd, env }: Program): Child {
  const child = spawn(executable, args, { cwd, env, detached: true });
  // A program need not read its input.
  child.stdin.on("error", () => {});
  return child;
}

/**
 * An agent and everything that it starts. Agents give their commands process groups of their own, and
 * orphans lose their parent, so a member is also known by a mark in the environment that it inherits.
 */
export class ProcessFamily {
  private readonly known = new Map<number, string>();
  private group?: number;

  constructor(private readonly mark: string) {}

  /** A family within this one, which can be ended by itself. */
  branch(): ProcessFamily {
    return new ProcessFamily(`${this.mark}/${randomUUID()}`);
  }

  start(program: Program): Child {
    const child = spawnProgram({ ...program, env: { ...program.env, INTRAY_RUN: this.mark } });
    this.group = child.pid;
    return child;
  }

  /** The living members. They are remembered, so call it before anything that may orphan some. */
  members(): Process[] {
    const strangers = new Set(listProcesses());
    const members = new Map<number, Process>();
    const isKnown = (one: Process): boolean =>
      one.group === this.group || this.known.get(one.pid) === one.began || one.hasInEnvironment(this.mark);
    const isOffspring = ({ parent, group }: Process): boolean => members.has(parent) || members.has(group);

    for (let found = [...strangers].filter(isKnown); found.length > 0; ) {
      for (const one of found) {
        strangers.delete(one);
        members.set(one.pid, one);
        this.known.set(one.pid, one.began);
      }
      found = [...strangers].filter(isOffspring);
    }
    return [...members.values()];
  }

  /** Returns once every member is gone. */
  async end(): Promise<void> {
    const began = performance.now();
    const asked = new Set<number>();
    for (let members = this.members(); members.length > 0; members = this.members()) {
      const waited = performance.now() - began;
      if (waited > giveUpAfter) {
        throw new Error(
          `The agent's process ${members[0]?.pid} could not be stopped and may still be running.`,
        );
      }
      for (const { pid } of members) {
        if (waited > politeFor) signal(pid, "SIGKILL");
        else if (!asked.has(pid)) signal(pid, "SIGTERM");
        asked.add(pid);
      }
      await sleep(Math.min(10 + waited / 4, 200));
    }
    // The number is free again, and may be given to a stranger.
    this.group = undefined;
  }
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It is gone, or it is not ours to signal. The next look at the process table tells which.
  }
}
