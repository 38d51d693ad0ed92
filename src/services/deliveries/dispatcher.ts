import { randomUUID } from "node:crypto";
import { isOutage } from "../../contract/errors.ts";
import { MINUTE, SECOND } from "../../contract/limits.ts";
import type { Batch } from "../../store/commits/batch.ts";
import {
  bringForward,
  dueSubscriptions,
  endAllLeases,
  eraseSubscriptions,
  expiredSubscriptions,
  type SubscriptionRow,
} from "../../store/deliveries/subscriptions.ts";
import type { Connection } from "../../store/engines/engine.ts";
import type { Services } from "../services.ts";
import { type Lease, leaseLength, settle } from "./outcomes.ts";
import { postRound } from "./round.ts";

const interval = SECOND / 2;
const page = 100;
const shutdownGrace = SECOND;

/** How many of one account's receivers a server calls at once. Retries leave half of that to fresh news. */
const mostAtOnce = 200;

/**
 * Posts what the outbox holds. Each subscription with news gets a courier of its own, so a slow receiver
 * holds up nobody else. The transaction that stores the news also takes the lease, so the first try
 * waits for no other write. A timer finds the rest: retries, reminders, and the work of a dead server.
 */
export class Dispatcher {
  readonly #doorbell = `outbox:${randomUUID()}`;
  /** Leases whose transaction has yet to commit. If it never does, the courier finds that it holds none. */
  readonly #granted: Lease[] = [];
  readonly #underWay = new Map<Lease, Promise<void>>();
  readonly #perAccount = new Map<string, number>();
  #running = false;
  #nextExpiry = 0;
  /** The time of day at the last look. Before the first, nothing is known of the clock that set the pauses. */
  #lookedAt = Number.POSITIVE_INFINITY;
  #looking?: Promise<void>;
  #cancelTimer?: () => void;

  constructor(private readonly services: Services) {}

  async start(): Promise<void> {
    const { store, clock } = this.services;
    // SQLite has one server, so any lease there is left over from a crash.
    if (store.engine === "sqlite") await store.write((transaction) => endAllLeases(transaction, clock.now()));
    store.notices.on(this.#doorbell, () => {
      for (const lease of this.#granted.splice(0)) this.#setOff(lease);
    });
    this.#running = true;
    this.#schedule(0);
  }

  /** Sends a courier to each once the batch commits, or, without one to spare, leaves it for the timer. */
  async dispatch(
    { transaction, now }: Batch,
    subscriptions: Pick<SubscriptionRow, "id" | "account_id">[],
  ): Promise<void> {
    const rows = subscriptions.map(({ id, account_id: accountId }) => {
      if (!this.#running || (this.#perAccount.get(accountId) ?? 0) >= mostAtOnce)
        return { id, lease: null, due_at: now };
      const token = randomUUID();
      this.#granted.push({ subscriptionId: id, accountId, token });
      transaction.announce(this.#doorbell);
      return { id, lease: token, due_at: now + leaseLength };
    });
    await transaction.update("subscriptions", rows);
  }

  /** Gives the posts under way a moment to finish, and hands back every lease. */
  async stop(): Promise<void> {
    const { commits, outbox } = this.services;
    this.#running = false;
    this.#cancelTimer?.();
    const cutOff = setTimeout(() => outbox.sender.stop(), shutdownGrace);
    await this.#looking;
    await commits.idle();
    await Promise.all(this.#underWay.values());
    clearTimeout(cutOff);
    outbox.sender.stop();
  }

  #setOff(lease: Lease): void {
    this.#count(lease.accountId, 1);
    const trip = this.#serve(lease)
      .catch((error: unknown) => this.#report(error))
      .finally(() => {
        this.#underWay.delete(lease);
        this.#count(lease.accountId, -1);
      });
    this.#underWay.set(lease, trip);
  }

  async #serve(lease: Lease): Promise<void> {
    const { services } = this;
    for (let more = true; more; ) {
      const round = await postRound(services, lease);
      more = await services.commits.submit({ run: (batch) => settle(batch, lease, round, this.#running) });
    }
  }

  #count(accountId: string, change: number): void {
    const count = (this.#perAccount.get(accountId) ?? 0) + change;
    if (count > 0) this.#perAccount.set(accountId, count);
    else this.#perAccount.delete(accountId);
  }

  #schedule(delay: number): void {
    this.#cancelTimer = this.services.clock.after(delay, () => {
      this.#looking = this.#look()
        .catch((error: unknown) => this.#report(error))
        .then((more) => {
          if (this.#running) this.#schedule(more ? 0 : interval);
        });
      return this.#looking;
    });
  }

  /** True if more may be due. */
  async #look(): Promise<boolean> {
    const { store, clock, commits } = this.services;
    const now = clock.now();
    if (now < this.#lookedAt - SECOND)
      await store.write((transaction) => bringForward(transaction, now + leaseLength));
    this.#lookedAt = now;
    if (clock.elapsed() >= this.#nextExpiry) await this.#eraseExpired();
    if ((await this.#due(store, clock.now())).length === 0) return false;
    return commits.submit({
      run: async (batch) => {
        // Read again under the write lock, since another server may have been quicker.
        const due = await this.#due(batch.transaction, batch.now);
        await this.dispatch(batch, due);
        return due.length === page;
      },
    });
  }

  async #due(connection: Connection, now: number): ReturnType<typeof dueSubscriptions> {
    const busyAccounts = [...this.#perAccount].flatMap(([id, count]) => (count >= mostAtOnce / 2 ? id : []));
    const due = await dueSubscriptions(connection, { now, busyAccounts, limit: page });
    // After the machine has slept, a courier may be at work under a lease that looks lapsed.
    const served = new Set([...this.#underWay.keys()].map(({ subscriptionId }) => subscriptionId));
    return due.filter(({ id }) => !served.has(id));
  }

  async #eraseExpired(): Promise<void> {
    const { store, clock } = this.services;
    const search = { now: clock.trustedNow(), limit: page };
    const found = await expiredSubscriptions(store, search);
    if (found.length < page) this.#nextExpiry = clock.elapsed() + MINUTE;
    if (found.length === 0) return;
    await store.write(async (transaction) => {
      const ids = (await expiredSubscriptions(transaction, search)).map(({ id }) => id);
      await eraseSubscriptions(transaction, ids);
    });
  }

  /** The lease lapses, and the work is taken up again. An outage is the sweeper's to log. */
  #report(error: unknown): void {
    if (isOutage(error)) return;
    this.services.log.error({ err: error }, "The outbox failed");
  }
}
