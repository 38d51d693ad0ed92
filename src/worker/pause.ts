import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { limits, MINUTE, SECOND } from "../contract/limits.ts";
import type { PauseCause } from "../contract/operations/pauses.ts";
import { causeOf, Trouble } from "./trouble.ts";

export interface Paused {
  /** The same for each wait until the worker has worked again. */
  episode: string;
  cause: PauseCause;
  reason: string;
  /** When the worker will try again. */
  until: string;
  /** Whether the trouble is known to end then. */
  resets: boolean;
}

const firstWait = 2 * SECOND;
/** When trying again costs another task, the worker waits longer from the start. */
const firstWaitAfterFailure = 2 * MINUTE;
const longestWait = 15 * MINUTE;
const longestReset = limits.longestDeadline;
const failuresInARow = 3;

/** Holds the worker back while it is in trouble. Each try that meets the trouble again doubles the wait. */
export class Pause extends EventEmitter<{ paused: [Paused]; over: [] }> {
  private episode = "";
  private timer?: NodeJS.Timeout;
  private waits = 0;
  private lastFailure = { reason: "", count: 0 };

  constructor() {
    super();
    this.setMaxListeners(0);
  }

  get isOn(): boolean {
    return this.timer !== undefined;
  }

  begin(trouble: Trouble, shortest = firstWait): void {
    if (this.isOn) return;
    const { message, resetsAt = 0 } = trouble;
    const backOff = Math.min(shortest * 2 ** this.waits, longestWait);
    const left = resetsAt - Date.now();
    const until = Date.now() + (left > 0 ? Math.min(Math.max(left, firstWait), longestReset) : backOff);
    // A timer stands still while a laptop sleeps, so the clock is what ends the wait.
    this.timer = setInterval(() => Date.now() >= until && this.end(), SECOND / 4);
    if (this.waits++ === 0) this.episode = randomUUID();
    const paused = { episode: this.episode, cause: causeOf(trouble), reason: message };
    this.emit("paused", { ...paused, until: new Date(until).toISOString(), resets: left > 0 });
  }

  async over(signal: AbortSignal): Promise<void> {
    while (this.isOn) await once(this, "over", { signal });
  }

  /** An agent has got somewhere, so the next trouble is news again. */
  noteProgress(): void {
    if (!this.isOn) this.waits = 0;
  }

  /** An agent has ended a task with an outcome of its own. */
  noteOutcome(): void {
    this.lastFailure.count = 0;
    this.noteProgress();
  }

  /** A task has failed. If that looks like the worker's fault, the rest of the queue is spared. */
  noteFailure(error: Error): void {
    const { reason, count } = this.lastFailure;
    this.lastFailure = { reason: error.message, count: reason === error.message ? count + 1 : 1 };
    if (error instanceof Trouble) {
      this.begin(error, firstWaitAfterFailure);
    } else if (this.lastFailure.count >= failuresInARow) {
      const heading = `${this.lastFailure.count} tasks in a row failed in the same way.`;
      this.begin(new Trouble(`${heading}\n\n${error.message}`), firstWaitAfterFailure);
    }
  }

  end(): void {
    clearInterval(this.timer);
    this.timer = undefined;
    this.emit("over");
  }
}
