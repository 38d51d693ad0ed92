import { mkdirSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Task } from "../../client/index.ts";
import { DAY, SECOND } from "../../contract/limits.ts";
import { Meter } from "../spending/meter.ts";
import { type Entry, isWaiting, type Outcome } from "../state/journal.ts";
import { ProcessFamily } from "../system/processes.ts";
import { onAbort } from "../system/signals.ts";
import { asNote, paragraphs } from "../system/text.ts";
import type { Trouble } from "../trouble.ts";
import type { Worker } from "../worker.ts";
import { Assignment, type Update } from "./assignment.ts";
import { RunSlot } from "./run-slot.ts";
import { objection } from "./screening.ts";
import { TaskLog } from "./task-log.ts";

export const cancelled: Outcome = {
  action: "cancelled",
  note: "The agent was stopped and its processes are gone.",
};

/** A task's temporary files and sockets. It is outside the state folder, whose paths are too long for sockets. */
export function scratchFolderOf({ mark }: Entry): string {
  return join(realpathSync(tmpdir()), `intray-${mark.slice(-12)}`);
}

/** One attempt at one task, with everything that a driver needs to run an agent on it. */
export class Job {
  readonly worker: Worker;
  readonly assignment: Assignment;
  readonly family: ProcessFamily;
  readonly slot: RunSlot;
  readonly log: TaskLog;
  readonly meter: Meter;
  /** The outcome that the reason for halting calls for, if it calls for one. */
  haltedWith?: Outcome;
  /** What the agent or the command has said last. It is all the explanation that a time-out has. */
  lastWords = (): string => "";
  private readonly halting = new AbortController();
  private readonly stopListening: () => void;
  private deadline?: NodeJS.Timeout;
  private scratchFolder?: string;
  private saidPaused = false;

  constructor(
    worker: Worker,
    readonly entry: Entry,
    task: Task,
  ) {
    this.worker = { ...worker, ...worker.projects.get(task.project) };
    const { timeoutSeconds } = worker.config;
    this.assignment = new Assignment(worker.connection, task, entry.attempt, () => this.report());
    this.log = new TaskLog(this.assignment, entry);
    this.meter = new Meter(entry.usage, worker.ledger);
    this.family = new ProcessFamily(entry.mark);
    this.slot = new RunSlot(worker.slots, entry, timeoutSeconds * SECOND, () => {
      const heading = `The agent was stopped at the worker's time-out of ${timeoutSeconds} s.`;
      this.fail(new Error(paragraphs(heading, this.lastWords())));
    });
    this.stopListening = onAbort(worker.stopping, () => this.halt());
    this.assignment.on("change", () => this.onChange());
    this.onChange();
  }

  get task(): Task {
    return this.assignment.task;
  }

  /** Where the agent works. */
  get folder(): string {
    return this.entry.checkout?.folder ?? this.worker.config.workspace;
  }

  /** The agent's private home. */
  get home(): string {
    return join(this.worker.state.tasks, this.entry.place, "home");
  }

  get scratch(): string {
    if (!this.scratchFolder) {
      // This fails if the folder exists, so nobody else can have made it.
      mkdirSync(scratchFolderOf(this.entry), { mode: 0o700 });
      this.scratchFolder = scratchFolderOf(this.entry);
    }
    return this.scratchFolder;
  }

  /** Aborts when the agent has to stop. */
  get signal(): AbortSignal {
    return this.halting.signal;
  }

  /** Whether the work stopped at a point from which it can go on without doing anything twice. */
  get canGoOn(): boolean {
    const { entry, worker } = this;
    const isBetweenTurns = entry.due === true || (worker.config.agent !== "command" && isWaiting(entry));
    return !entry.outcome && (isBetweenTurns || entry.result !== undefined);
  }

  /** Whether the agent has ended its work, which the worker may still be checking. */
  get agentIsDone(): boolean {
    return this.entry.outcome !== undefined || this.entry.result !== undefined;
  }

  save(): void {
    // A straggling tool call must not bring back an entry that was cleared away.
    if (!this.assignment.isReleased) this.worker.journal.save(this.entry);
  }

  /** Call it just before the agent or the command acts: from then on, a crash has cut the run short. */
  beginTurn(): void {
    this.signal.throwIfAborted();
    this.worker.journal.save({ ...this.entry, due: false });
    this.entry.due = false;
  }

  /** Tells the requester, once for each pause, why nothing is happening. */
  announcePause({ message }: Trouble): void {
    if (this.saidPaused || this.task.status !== "working") return;
    this.saidPaused = true;
    this.remark(paragraphs("The worker is paused, and will go on with this task by itself.", message));
  }

  /** The agent has used a tool, so whatever trouble there was is over. */
  noteProgress(): void {
    this.worker.pause?.noteProgress();
    if (this.saidPaused) this.remark("The worker is at work on this task again.");
    this.saidPaused = false;
  }

  /** Sends a note that is no loss if the server refuses it. */
  remark(note: string): void {
    this.assignment.write({ action: "progress", note: asNote(note) }).catch(() => {});
  }

  /** For when a full disk must not stop what comes next, such as delivering a result. */
  saveIfPossible(): void {
    try {
      this.save();
    } catch (error) {
      this.worker.log(`Could not write the journal for ${this.entry.taskId}: ${(error as Error).message}`);
    }
  }

  /** Takes the agent's result. It is the outcome at once, unless there is a check to run or a merge to propose. */
  finish(result: string): void {
    if (this.entry.checkout && (this.worker.config.check || this.task.merge)) {
      this.entry.result = result;
      this.saveIfPossible();
    } else {
      this.settle({ action: "complete", result });
    }
  }

  /** The first outcome stands. It is written to disk before anything else is done about it. */
  settle(outcome: Outcome): void {
    this.entry.outcome ??= outcome;
    this.saveIfPossible();
  }

  halt(outcome?: Outcome): void {
    if (this.signal.aborted) return;
    this.haltedWith = outcome;
    this.halting.abort();
  }

  /** An error that comes after a halt or an outcome is only its echo, and changes nothing. */
  fail(error: unknown): void {
    if (!this.signal.aborted && !this.entry.outcome) this.worker.pause?.noteFailure(error as Error);
    this.halt({ action: "fail", note: (error as Error).message });
  }

  release(): void {
    clearTimeout(this.deadline);
    this.assignment.removeAllListeners();
    this.assignment.release();
    this.stopListening();
  }

  private report(): Partial<Update> {
    const { checkout, check } = this.entry;
    const commit = checkout?.readyAt && checkout.latest !== checkout.origin ? checkout.latest : undefined;
    return {
      usage: this.meter.totals,
      ...(commit && {
        branch: checkout?.branch,
        commit,
        check: check?.commit === commit ? check : undefined,
      }),
    };
  }

  private onChange(): void {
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
