import type { Task } from "../../client/index.ts";
import { DAY, SECOND } from "../../contract/limits.ts";
import type { Entry, Outcome } from "../state/journal.ts";
import { ProcessFamily } from "../system/processes.ts";
import { onAbort } from "../system/signals.ts";
import type { Worker } from "../worker.ts";
import { Assignment } from "./assignment.ts";
import { RunSlot } from "./run-slot.ts";
import { objection } from "./screening.ts";

export const cancelled: Outcome = {
  action: "cancelled",
  note: "The agent was stopped and its processes are gone.",
};

/** One attempt at one task, with everything that a driver needs to run an agent on it. */
export class Job {
  readonly assignment: Assignment;
  readonly family: ProcessFamily;
  readonly slot: RunSlot;
  /** The outcome that the reason for halting calls for, if it calls for one. */
  haltedWith?: Outcome;
  private readonly halting = new AbortController();
  private readonly stopListening: () => void;
  private deadline?: NodeJS.Timeout;

  constructor(
    readonly worker: Worker,
    readonly entry: Entry,
    task: Task,
  ) {
    const { timeoutSeconds } = worker.config;
    this.assignment = new Assignment(worker.connection, task, entry.attempt);
    this.family = new ProcessFamily(entry.mark);
    this.slot = new RunSlot(worker.slots, entry, timeoutSeconds * SECOND, () =>
      this.halt({
        action: "fail",
        note: `The agent was stopped at the worker's time-out of ${timeoutSeconds} s.`,
      }),
    );
    this.stopListening = onAbort(worker.stopping, () => this.halt());
    this.assignment.on("change", () => this.review());
    this.review();
  }

  get task(): Task {
    return this.assignment.task;
  }

  /** Where the agent works. */
  get folder(): string {
    return this.entry.worktree?.folder ?? this.worker.config.workspace;
  }

  /** Aborts when the agent has to stop. */
  get signal(): AbortSignal {
    return this.halting.signal;
  }

  save(): void {
    // A straggling tool call must not bring back an entry that was cleared away.
    if (!this.assignment.isReleased) this.worker.journal.save(this.entry);
  }

  /** The first outcome stands. It is on disk before anything else is done about it. */
  settle(outcome: Outcome): void {
    this.entry.outcome ??= outcome;
    this.save();
  }

  halt(outcome?: Outcome): void {
    if (this.signal.aborted) return;
    this.haltedWith = outcome;
    this.halting.abort();
  }

  /** An error that comes after a halt is only its echo, and changes nothing. */
  fail(error: unknown): void {
    this.halt({ action: "fail", note: (error as Error).message });
  }

  release(): void {
    clearTimeout(this.deadline);
    this.assignment.removeAllListeners();
    this.assignment.release();
    this.stopListening();
  }

  private review(): void {
    const { status, expires_at, default_deadline } = this.task;
    const note = objection(this.worker.config.allowedPeers, this.task);
    if (this.assignment.loss) this.halt();
    else if (status === "cancel_requested") this.halt(cancelled);
    else if (note) this.halt({ action: "fail", note });

    // The server says when the deadline has passed. This is for when it cannot be reached.
    // A default deadline stands still during an outage or a sleep, so only the server can judge it.
    clearTimeout(this.deadline);
    if (!expires_at || default_deadline) return;
    const left = Math.min(Date.parse(expires_at) + SECOND - Date.now(), 8 * DAY);
    this.deadline = setTimeout(
      () => this.halt({ action: "fail", note: "The task's deadline passed." }),
      left,
    );
  }
}
