import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Task } from "../../client/index.ts";
import type { NewLogEntry } from "../../contract/operations/logs.ts";
import type { Check } from "../../contract/task.ts";
import type { Checkout } from "../checkout/checkout.ts";
import type { Unit } from "../spending/ledger.ts";
import { readRecords, type State, writeRecord } from "./state.ts";

export type Outcome =
  { action: "complete"; result: string; note?: string } | { action: "fail" | "cancelled"; note: string };

/** A proposal or a question whose reply the agent has not been given yet. */
export interface Ask {
  action: "request_approval" | "request_input";
  note: string;
  options?: string[];
  /** The task's revision just before, which tells after a restart whether the ask arrived. */
  after: number;
  /** It came from the agent's own permission prompt, so an approval allows that one action. */
  forAction?: true;
  /** An approval opens this host for the rest of the task. */
  host?: string;
  /** An approval has the worker run this command. */
  outside?: OutsideStep;
  /** An approval has the worker merge a commit, by the command in `outside` if there is one. */
  merge?: MergeStep;
  /** An approval lets the task's usage rise to this. */
  allowance?: Entry["allowance"];
}

export interface MergeStep {
  commit: string;
  target: string;
  /** Where the target was when the diff was made. */
  tip: string;
}

export interface OutsideStep {
  command: string;
  commit: string;
  env?: NodeJS.ProcessEnv;
  /** Set just before the command starts, so that it can never start again. */
  started?: true;
  /** What came of it, in words for the agent. */
  report?: string;
  succeeded?: boolean;
}

/** A command that was started outside the sandbox, and one sentence on how it ended. */
export interface OutsideRun {
  command: string;
  commit: string;
  ending: string;
}

/** Each optional figure is there only if the agent has reported it. */
export interface Usage {
  input?: number;
  output?: number;
  usd?: number;
  /** All the tokens that count against the budget. */
  tokens: number;
  /** The agent's last figure for the whole conversation, which may have begun in an earlier task. */
  conversationUsd?: number;
}

/** Log entries that are sent together. The key stays the same if they have to be sent again. */
export interface LogBatch {
  key: string;
  entries: NewLogEntry[];
  bytes: number;
}

/** One attempt at one task: on disk before its agent starts, and until the server has its outcome. */
export interface Entry {
  taskId: string;
  attempt: number;
  title: string;
  claimKey?: string;
  /** Marks the agent's processes, so that they can be found even after the worker was killed. */
  mark: string;
  /** The folder of the agent's home and checkout. A follow-up inherits it, since agents file conversations by path. */
  place: string;
  /** For a follow-up: the commit that the earlier task ended on. */
  buildsOn?: string;
  /** For a retry: the commit that the earlier try ended on. */
  continues?: string;
  /** For either: the branch that the earlier work was meant for. */
  target?: string;
  checkout?: Checkout;
  sessionId?: string;
  spentMs: number;
  usage: Usage;
  /** How far the owner has let its usage rise, past the budget. */
  allowance?: Partial<Record<Unit, number>>;
  ask?: Ask;
  /** Those of this task and of its earlier tries. */
  outsideRuns?: OutsideRun[];
  /** The hosts that a person has decided on, and whether each was approved. */
  hosts?: Record<string, boolean>;
  /** Subtasks whose outcomes the agent has not been given yet. */
  subtasks: string[];
  /** The agent is between turns, waiting for a reply or for subtasks. */
  resting?: boolean;
  /** The agent's next turn has not begun, so starting it repeats nothing. */
  due?: boolean;
  /** The agent has acted on the task, and so need not be given it again while it remembers. */
  briefed?: boolean;
  /** News for the agent, until it has acted on it. */
  unread?: string;
  /** How many of the task's comments the agent has been given. */
  commentsRead?: number;
  unsentLog?: LogBatch[];
  /** What the agent finished with, while the worker checks and merges its work. */
  result?: string;
  check?: Check;
  /** How often the work has gone back to the agent since a person last decided on it. */
  returns?: number;
  merged?: { commit: string; report: string };
  outcome?: Outcome;
}

export function nameOf({ taskId, attempt }: Pick<Entry, "taskId" | "attempt">): string {
  return `${taskId}-${attempt}`;
}

export function newEntry(
  { task_id: taskId, attempt, title, usage: earlier }: Task,
  claimKey?: string,
): Entry {
  // What a task uses adds up over its attempts.
  const { input_tokens: input, output_tokens: output, cost_usd: usd } = earlier ?? {};
  const usage = { input, output, usd, tokens: (input ?? 0) + (output ?? 0) };
  const place = nameOf({ taskId, attempt });
  return {
    taskId,
    attempt,
    title,
    claimKey,
    mark: randomUUID(),
    place,
    spentMs: 0,
    usage,
    subtasks: [],
    due: true,
  };
}

/** Whether the agent is waiting for a reply or for subtasks. */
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

  private path(folder: keyof State, entry: Entry, extension = ""): string {
    return join(this.state[folder], nameOf(entry) + extension);
  }
}
