import { SECOND } from "../../contract/limits.ts";
import {
  advanceClock,
  type ClockState,
  clockTolerance,
  newClockState,
  type Time,
  trustedTime,
} from "../../core/time.ts";
import type { CommitQueue } from "../../store/commits/commit-queue.ts";
import type { Store } from "../../store/store.ts";
import { postgresTime, readClockState, writeClockState } from "../../store/time/clock.ts";
import type { Clock } from "./clock.ts";

export const tickInterval = SECOND / 2;

/** SQLite has one server, so there the uptime is saved only for the next start, and an idle disk is spared. */
const savedEvery = { sqlite: 5 * SECOND, postgres: 0 };

/** A smaller difference from PostgreSQL's clock cannot be told from the time that its answer took. */
const smallestSkew = SECOND / 4;

/** The one source of time in a server. `core/time.ts` explains the uptime that it keeps. */
export class ServerClock implements Clock {
  readonly elapsed: Clock["elapsed"];
  readonly after: Clock["after"];
  #state: ClockState;
  #counted = 0;
  /** PostgreSQL's time of day when this process started. */
  #postgresOrigin?: number;

  constructor(
    private readonly machine: Clock,
    private readonly store: Store,
  ) {
    this.elapsed = machine.elapsed;
    this.after = machine.after;
    this.#state = newClockState(machine.now());
  }

  /** The time of day. On PostgreSQL it is the database's, so that all servers agree. */
  now(): number {
    if (this.#postgresOrigin === undefined) return this.machine.now();
    const skew = Math.round(this.#postgresOrigin + performance.now() - Date.now());
    return this.machine.now() + (Math.abs(skew) < smallestSkew ? 0 : skew);
  }

  /** Between ticks the uptime is an estimate, which no jump of the clock can move far. */
  time(): Time {
    const now = this.now();
    const { uptime, offset } = this.#state;
    return { now, uptime: Math.min(Math.max(now - offset, uptime), uptime + tickInterval + clockTolerance) };
  }

  /** The uptime at the last tick. Only this may end a lease or a default deadline. */
  get confirmedUptime(): number {
    return this.#state.uptime;
  }

  /** The time by which to erase things. It leaves out any recent jump ahead, which may be a mistake. */
  trustedNow(): number {
    return trustedTime(this.#state);
  }

  /** Takes up the stored uptime without advancing it. Only a server goes on to tick. */
  async load(): Promise<void> {
    await this.#readPostgresTime();
    this.#state = (await readClockState(this.store)) ?? this.#state;
  }

  /**
   * Adds the time for which this server has been running since its last tick. It takes the write lock,
   * because time in which no worker could have renewed a lease must not count.
   */
  async tick(commits: CommitQueue, ran: number, { save = false } = {}): Promise<void> {
    await this.#readPostgresTime();
    this.#state = await commits.submit({
      lane: "clock",
      run: async ({ transaction }) => {
        const stored = await readClockState(transaction);
        const now = this.now();
        const state = advanceClock(stored ?? newClockState(now), now, this.#counted + ran);
        const isStale = !stored || state.uptime - stored.uptime >= savedEvery[transaction.engine];
        if (save || isStale || state.offset !== stored.offset) await writeClockState(transaction, state);
        return state;
      },
    });
    this.#counted = this.#state.uptime;
  }

  async #readPostgresTime(): Promise<void> {
    if (this.store.engine !== "postgres") return;
    const asked = performance.now();
    const time = await postgresTime(this.store);
    const answered = performance.now();
    if (answered - asked < smallestSkew) this.#postgresOrigin = time - (asked + answered) / 2;
  }
}
