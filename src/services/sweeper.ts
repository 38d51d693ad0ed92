import { setImmediate as nextTurn } from "node:timers/promises";
import { Mutex } from "async-mutex";
import { isOutage } from "../contract/errors.ts";
import { serverLane } from "../store/commits/commit-queue.ts";
import { emptyJournal, hasSpaceToReclaim, reclaimSpace } from "../store/engines/sqlite-space.ts";
import { deleteDiscardedFiles } from "./files/discard.ts";
import { eraseOldMessages } from "./messages/retention.ts";
import type { Services } from "./services.ts";
import { storedCascadesJob } from "./tasks/consequences.ts";
import { damagedTasksJob } from "./tasks/damage.ts";
import { runDueActions } from "./tasks/due-actions.ts";
import { eraseOldKeys, eraseOldTasks } from "./tasks/retention.ts";
import { tickInterval } from "./time/server-clock.ts";

/** Does a bounded amount of one kind of background work. True if more may be due. */
type Job = (services: Services) => Promise<boolean>;

const giveBackDiskSpace: Job = async ({ store, commits }) => {
  if (!(await hasSpaceToReclaim(store))) return false;
  await commits.submit({ lane: serverLane, run: ({ transaction }) => reclaimSpace(transaction) });
  return true;
};

/** Keeps the server's clock, and does what falls due with time. Every server runs one. */
export class Sweeper {
  readonly #jobs: Job[];
  readonly #turns = new Mutex();
  /** The last error of the clock and of each job, for as long as it keeps failing. */
  readonly #failing = new Map<unknown, unknown>();
  #outagesSeen = 0;
  #started = false;
  #stopped = false;
  #ticking?: Promise<unknown>;
  #cancelTimer?: () => void;

  constructor(private readonly services: Services) {
    this.#jobs = [
      runDueActions,
      damagedTasksJob(services),
      eraseOldTasks,
      storedCascadesJob(),
      eraseOldKeys,
      eraseOldMessages,
      deleteDiscardedFiles,
      giveBackDiskSpace,
    ];
  }

  /** False while the database cannot be written, or some background work keeps failing. */
  get healthy(): boolean {
    return this.#failing.size === 0;
  }

  async start(): Promise<void> {
    const { clock, commits, store } = this.services;
    await clock.tick(commits, 0);
    // What a batch could not finish is taken up at once, not at the next tick.
    store.notices.on("table:cascades", () => this.#turns.isLocked() || void this.sweep());
    this.#started = true;
    this.#schedule();
  }

  /** Does everything that is due now. One job's failure does not stop the others. */
  sweep(): Promise<void> {
    return this.#turns.runExclusive(async () => {
      for (let more = true; more && !this.#stopped; await nextTurn()) {
        more = false;
        for (const job of this.#jobs) if (await this.#attempt(job, () => job(this.services))) more = true;
        // If the disk is full the journal stays as it is, and the jobs report that.
        if (more) await emptyJournal(this.services.store).catch(() => {});
      }
    });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelTimer?.();
    await Promise.all([this.#ticking, this.#turns.waitForUnlock()]);
    // If this fails, the next start only takes a few seconds of uptime for part of the outage.
    const { clock, commits } = this.services;
    if (this.#started && this.healthy) await clock.tick(commits, 0, { save: true }).catch(() => {});
  }

  #schedule(): void {
    this.#cancelTimer = this.services.clock.after(tickInterval, async (ran) => {
      this.#ticking = this.#tick(ran);
      await this.#ticking;
      if (this.#stopped) return;
      // The next tick does not wait for the sweep, so that the uptime goes on during a long one.
      this.#schedule();
      if (!this.#turns.isLocked()) await this.sweep();
    });
  }

  #tick(ran: number): Promise<unknown> {
    const { clock, commits } = this.services;
    // A full disk lets an empty transaction through, so after a failed write only a real one proves anything.
    const inDoubt = this.#failing.has(clock) || commits.outages > this.#outagesSeen;
    this.#outagesSeen = commits.outages;
    return this.#attempt(clock, () => clock.tick(commits, inDoubt ? 0 : ran, { save: inDoubt }));
  }

  /** Logs a failure when it begins, and not again while it lasts. */
  async #attempt<Result>(what: unknown, work: () => Promise<Result>): Promise<Result | undefined> {
    const { log } = this.services;
    try {
      const result = await work();
      this.#failing.delete(what);
      return result;
    } catch (error) {
      if (!isOutage(error)) {
        if (String(this.#failing.get(what)) !== String(error)) log.error({ err: error }, "A sweep failed");
      } else if (this.healthy) log.warn({ err: error }, "The database is unavailable");
      this.#failing.set(what, error);
      return undefined;
    }
  }
}
