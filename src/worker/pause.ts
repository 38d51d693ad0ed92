import { EventEmitter, once } from "node:events";
import { DAY, MINUTE, SECOND } from "../contract/limits.ts";
import { Trouble } from "./trouble.ts";

export interface Paused {
  reason: string;
  /** When the worker will try again. */
  until: string;
}

const firstWait = 2 * SECOND;
/** When trying again costs another task, the worker waits longer from the start. */
const firstWaitAfterFailure = 2 * MINUTE;
const longestWait = 15 * MINUTE;
const longestReset = 8 * DAY;
const failuresInARow = 3;

/**
 * Holds the worker back while it is in trouble. Each try that meets the trouble again doubles the wait.
 * `paused` says whether this is the first wait since the worker last worked.
 */
export class Pause extends EventEmitter<{ paused: [Paused, isFirst: boolean]; over: []; recovered: [] }> {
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

  begin({ message, resetsAt = 0 }: Trouble, shortest = firstWait): void {
    if (this.isOn) return;
    const backOff = Math.min(shortest * 2 ** this.waits, longestWait);
    const left = resetsAt - Date.now();
    const until = Date.now() + (left > 0 ? Math.min(Math.max(left, firstWait), longestReset) : backOff);
    // A timer stands still while a laptop sleeps, so the clock is what ends the wait.
    this.timer = setInterval(() => Date.now() >= until && this.end(), SECOND / 4);
    this.emit("paused", { reason: message, until: new Date(until).toISOString() }, this.waits++ === 0);
  }

  async over(signal: AbortSignal): Promise<void> {
    while (this.isOn) await once(this, "over", { signal });
  }

  /** An agent has got somewhere, so the next trouble is news again. */
  noteProgress(): void {
    if (this.isOn || this.waits === 0) return;
    this.waits = 0;
    this.emit("recovered");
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
