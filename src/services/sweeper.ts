import { setImmediate as nextTurn } from "node:timers/promises";
import { Mutex } from "async-mutex";
import { IntrayError } from "../contract/errors.ts";
import { limits, SECOND } from "../contract/limits.ts";
import { eraseMessages, oldMessageIds } from "../store/messages.ts";
import { readMeta, writeMeta } from "../store/meta.ts";
import { emptyJournal } from "../store/upkeep/journal.ts";
import { sweepFiles } from "./files/discard.ts";
import type { Services } from "./services.ts";
import { chunk, excuseLeases, sweepTasks } from "./tasks/duties.ts";

const interval = SECOND / 2;
const heartbeat = 5 * SECOND;

/** Does what falls due with time: leases, deadlines and retention. Every server runs one. */
export class Sweeper {
  readonly #turns = new Mutex();
  #afterOutage = true;
  #lastHeartbeat = 0;
  #stopped = false;
  #cancelTimer?: () => void;

  constructor(private readonly services: Services) {}

  /** Resolves once leases have been excused for the time that no server ran. */
  async start(): Promise<void> {
    await this.#keepTime();
    this.#schedule();
  }

  /** Does everything that is due now. */
  sweep(): Promise<void> {
    return this.#turns.runExclusive(async () => {
      for (let more = true; more && !this.#stopped; await nextTurn()) {
        await this.#keepTime();
        const { services } = this;
        more = [await sweepTasks(services), await this.#sweepMessages(), await sweepFiles(services)].includes(
          true,
        );
        if (more) await emptyJournal(services.store);
      }
    });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelTimer?.();
    await this.#turns.waitForUnlock();
    // Without this last heartbeat, leases would only be excused a few seconds more than they are owed.
    if (!this.#afterOutage) await this.#beat().catch(() => {});
  }

  #schedule(): void {
    this.#cancelTimer = this.services.clock.after(interval, async (late) => {
      if (late > heartbeat) this.#afterOutage = true;
      try {
        await this.sweep();
      } catch (error) {
        const outage = error instanceof IntrayError && error.code === "unavailable";
        if (!outage) this.services.log.error({ err: error }, "A sweep failed");
        else if (!this.#afterOutage) this.services.log.warn({ err: error }, "The database is unavailable");
        this.#afterOutage ||= outage;
      }
      if (!this.#stopped) this.#schedule();
    });
  }

  async #keepTime(): Promise<void> {
    const { store, clock } = this.services;
    if (this.#afterOutage) {
      const aliveAt = Number((await readMeta(store, "alive_at")) ?? clock.now());
      await excuseLeases(this.services, Math.max(0, clock.now() - aliveAt));
    }
    if (this.#afterOutage || clock.now() - this.#lastHeartbeat >= heartbeat) await this.#beat();
    this.#afterOutage = false;
  }

  #beat(): Promise<void> {
    this.#lastHeartbeat = this.services.clock.now();
    return this.services.store.write((transaction) =>
      writeMeta(transaction, "alive_at", String(this.#lastHeartbeat)),
    );
  }

  async #sweepMessages(): Promise<boolean> {
    const { store, clock } = this.services;
    const ids = await oldMessageIds(store, clock.now() - limits.retention, 4 * chunk);
    if (ids.length > 0) await store.write((transaction) => eraseMessages(transaction, ids));
    return ids.length === 4 * chunk;
  }
}
