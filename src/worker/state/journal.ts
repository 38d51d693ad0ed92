import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Task } from "../../client/index.ts";
import { sync } from "../../disk.ts";
import type { Worktree } from "../checkout/worktree.ts";
import { readRecords, type State, writeRecord } from "./state.ts";

export type Outcome = { action: "complete"; result: string } | { action: "fail" | "cancelled"; note: string };

/** A proposal or a question whose reply the agent has not been given yet. */
export interface Ask {
  action: "request_approval" | "request_input";
  note: string;
  options?: string[];
  /** The task's revision just before, which tells after a restart whether the ask arrived. */
  after: number;
  /** It came from the agent's own permission prompt, so an approval allows that one action. */
  forAction?: true;
}

export interface Usage {
  tokens: number;
  /** The whole conversation's, as agents report it. */
  cost?: { amount: number; currency: string };
  /** The part of the cost that earlier tasks in the conversation ran up. */
  earlierCost: number;
}

/** One attempt at one task: on disk before its agent starts, and until the server has its outcome. */
export interface Entry {
  taskId: string;
  attempt: number;
  title: string;
  claimKey?: string;
  /** Marks the agent's processes, so that they can be found even after the worker was killed. */
  mark: string;
  worktree?: Worktree;
  sessionId?: string;
  spentMs: number;
  usage: Usage;
  ask?: Ask;
  /** Subtasks whose outcomes the agent has not been given yet. */
  subtasks: string[];
  /** The agent is between turns. */
  resting?: boolean;
  outcome?: Outcome;
}

/** Work that the server would not take, left for a person. */
export interface Kept {
  task_id: string;
  title: string;
  reason: string;
  folder: string;
}

export function newEntry({ task_id: taskId, attempt, title }: Task, claimKey?: string): Entry {
  const usage = { tokens: 0, earlierCost: 0 };
  return { taskId, attempt, title, claimKey, mark: randomUUID(), spentMs: 0, usage, subtasks: [] };
}

/** Whether the agent stopped at a point from which it can go on without doing anything twice. */
export function isWaiting({ ask, resting, subtasks }: Entry): boolean {
  return ask !== undefined || (resting === true && subtasks.length > 0);
}

export class Journal {
  constructor(private readonly state: State) {}

  entries(): Entry[] {
    return readRecords(this.state.journal);
  }

  save(entry: Entry): void {
    writeRecord(this.path("journal", entry, ".json"), entry);
  }

  /** The files that go back with the outcome. */
  outbox(entry: Entry): string {
    return this.path("outbox", entry);
  }

  inputs(entry: Entry): string {
    return this.path("inputs", entry);
  }

  forget(entry: Entry): void {
    for (const path of [this.inputs(entry), this.outbox(entry), this.path("journal", entry, ".json")]) {
      rmSync(path, { recursive: true, force: true });
    }
  }

  /** Sets aside what is left in the outbox, and the result if there is one. Gives the folder. */
  keep(entry: Entry, reason: string, result?: string): string {
    const folder = this.path("kept", entry);
    mkdirSync(folder, { recursive: true });
    if (result) writeFileSync(join(folder, "result.txt"), result, { flush: true });
    if (existsSync(this.outbox(entry))) renameSync(this.outbox(entry), join(folder, "files"));
    sync(folder);
    writeRecord(`${folder}.json`, {
      task_id: entry.taskId,
      title: entry.title,
      reason,
      folder,
    } satisfies Kept);
    return folder;
  }

  /** A person dismisses one by deleting its folder. */
  kept(): Kept[] {
    return readRecords<Kept>(this.state.kept).filter(({ folder }) => existsSync(folder));
  }

  private path(folder: keyof State, { taskId, attempt }: Entry, extension = ""): string {
    return join(this.state[folder], `${taskId}-${attempt}${extension}`);
  }
}
