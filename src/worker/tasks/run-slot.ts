import { Mutex, type Semaphore } from "async-mutex";
import type { Entry } from "../state/journal.ts";
import { unlessAborted } from "../system/signals.ts";

/**
 * The time in which a task's agent is at work. Only then does the task take one of the worker's slots
 * and use up its time-out, so a wait for a person costs neither.
 */
export class RunSlot {
  private readonly beginning = new Mutex();
  private release?: () => void;
  private stopClock?: () => void;

  constructor(
    private readonly slots: Semaphore,
    private readonly entry: Entry,
    private readonly allowedMs: number,
    private readonly onTimeout: () => void,
  ) {}

  begin(signal: AbortSignal): Promise<void> {
    return this.beginning.runExclusive(async () => {
      if (this.release) return;
      const slot = this.slots.acquire();
      [, this.release] = await unlessAborted(signal, slot).catch((reason) => {
        void slot.then(([, releaseUnused]) => releaseUnused());
        throw reason;
      });
      this.startClock();
    });
  }

  /** Keeps the slot, if the task has one, for work that is not the agent's. */
  withoutTimeout<Result>(work: () => Promise<Result>): Promise<Result> {
    this.stopClock?.();
    return work().finally(() => this.release && this.startClock());
  }

  end(): void {
    this.stopClock?.();
    this.release?.();
    this.release = undefined;
  }

  private startClock(): void {
    const began = performance.now();
    const timer = setTimeout(this.onTimeout, this.allowedMs - this.entry.spentMs);
    this.stopClock = () => {
      clearTimeout(timer);
      this.entry.spentMs += performance.now() - began;
      this.stopClock = undefined;
    };
  }
}
