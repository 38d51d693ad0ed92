import { randomUUID } from "node:crypto";
import { isOutage } from "../../contract/errors.ts";
import { MINUTE, SECOND } from "../../contract/limits.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { serverLane } from "../../store/commits/commit-queue.ts";
import {
  bringForward,
  dueSubscriptions,
  endAllLeases,
  eraseSubscriptions,
  expiredSubscriptions,
  hasDeliveryHistory,
  type SubscriptionRow,
} from "../../store/deliveries/subscriptions.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import type { Services } from "../services.ts";
import type { Format } from "./format.ts";
import { ntfyFormat } from "./ntfy.ts";
import { deliveryLane, type Lease, leaseLength, recordRound } from "./outcomes.ts";
import { deliveriesFor } from "./planning.ts";
import { postRound } from "./round.ts";
import { subscribed } from "./subscriptions.ts";
import { webPushFormat } from "./web-push.ts";
import { webhookFormat } from "./webhook-posts.ts";

const interval = SECOND / 2;
const page = 100;
const shutdownGrace = SECOND;

/** How many of one account's receivers a server calls at once. Retries leave half of that to new deliveries. */
const mostAtOnce = 200;

type Due = Pick<SubscriptionRow, "id" | "account_id">;

/**
 * Posts webhooks and alerts. A delivery is stored in the transaction of the change that it reports, and is
 * posted after that commits. Each subscription is served by itself, so a slow receiver holds up no other.
 *
 * The transaction that stores a delivery also takes its subscription's lease, so the first post waits for no
 * other write. A timer finds the rest: retries, reminders, and the work of a server that has died.
 */
export class Dispatcher {
  /** By kind of subscription. An adapter may add its own. */
  readonly formats = new Map<string, Format>([
    ["webhook", webhookFormat],
    ["web_push", webPushFormat],
    ["ntfy", ntfyFormat],
  ]);
  readonly #underWay = new Map<Lease, Promise<void>>();
  readonly #perAccount = new Map<string, number>();
  #running = false;
  #nextExpiry = 0;
  /** The time of day at the last poll. Before the first, nothing is known of the clock that set the pauses. */
  #polledAt = Number.POSITIVE_INFINITY;
  #polling?: Promise<void>;
  #cancelTimer?: () => void;

  constructor(private readonly services: Services) {}

  async start(): Promise<void> {
    const { services } = this;
    const { store, clock } = services;
    services.hasDeliveries = false;
    store.notices.on(subscribed, () => {
      services.hasDeliveries = true;
    });
    if (await hasDeliveryHistory(store)) services.hasDeliveries = true;
    // SQLite has one server, so any lease there is left over from a crash.
    if (store.engine === "sqlite") await this.#write((transaction) => endAllLeases(transaction, clock.now()));
    this.#running = true;
    this.#schedule(0);
  }

  /** Adds the deliveries that a batch's changes call for, in its transaction. */
  async enqueue(batch: Batch): Promise<void> {
    const planned = await deliveriesFor(batch);
    if (planned.size === 0) return;
    // The others are being served, or are pausing after a failure.
    const idle = [...planned.keys()].filter(({ lease, failures }) => !lease && failures === 0);
    await Promise.all([
      batch.transaction.insert("deliveries", [...planned.values()].flat()),
      this.#lease(batch, idle),
    ]);
  }

  /** Gives the posts under way a moment to finish, and hands back every lease. */
  async stop(): Promise<void> {
    const { commits, sender } = this.services;
    this.#running = false;
    this.#cancelTimer?.();
    const cutOff = setTimeout(() => sender.stop(), shutdownGrace);
    await this.#polling;
    await commits.idle();
    await Promise.all(this.#underWay.values());
    clearTimeout(cutOff);
    sender.stop();
  }

  /** Starts serving each once the batch commits. If its account is too busy, it is left for the timer. */
  #lease(batch: Batch, subscriptions: Due[]): Promise<void> {
    const { transaction, now } = batch;
    const rows = subscriptions.map(({ id, account_id: accountId }) => {
      if (!this.#running || (this.#perAccount.get(accountId) ?? 0) >= mostAtOnce)
        return { id, lease: null, due_at: now };
      const lease = { subscriptionId: id, accountId, token: randomUUID() };
      batch.afterCommit(() => this.#startServing(lease));
      return { id, lease: lease.token, due_at: now + leaseLength };
    });
    return transaction.update("subscriptions", rows);
  }

  #startServing(lease: Lease): void {
    this.#count(lease.accountId, 1);
    const serving = this.#serve(lease)
      .catch((error: unknown) => this.#report(error))
      .finally(() => {
        this.#underWay.delete(lease);
        this.#count(lease.accountId, -1);
      });
    this.#underWay.set(lease, serving);
  }

  async #serve(lease: Lease): Promise<void> {
    const { services } = this;
    for (let more = true; more; ) {
      const round = await postRound(services, this.formats, lease);
      more = await services.commits.submit({
        lane: deliveryLane(lease.accountId),
        run: (batch) => recordRound(batch, lease, round, this.#running),
      });
    }
  }

  #count(accountId: string, change: number): void {
    const count = (this.#perAccount.get(accountId) ?? 0) + change;
    if (count > 0) this.#perAccount.set(accountId, count);
    else this.#perAccount.delete(accountId);
  }

  #schedule(delay: number): void {
    this.#cancelTimer = this.services.clock.after(delay, () => {
      this.#polling = this.#poll()
        .catch((error: unknown) => this.#report(error))
        .then((more) => {
          if (this.#running) this.#schedule(more ? 0 : interval);
        });
      return this.#polling;
    });
  }

  /** True if more may be due. */
  async #poll(): Promise<boolean> {
    const { store, clock, commits } = this.services;
    const now = clock.now();
    if (now < this.#polledAt - SECOND)
      await this.#write((transaction) => bringForward(transaction, now + leaseLength));
    this.#polledAt = now;
    if (clock.elapsed() >= this.#nextExpiry) await this.#eraseExpired();
    if ((await this.#due(store, clock.now())).length === 0) return false;
    return commits.submit({
      lane: serverLane,
      run: async (batch) => {
        // Read again under the write lock, since another server may have been quicker.
        const due = await this.#due(batch.transaction, batch.now);
        await this.#lease(batch, due);
        return due.length === page;
      },
    });
  }

  async #due(connection: Connection, now: number): Promise<Due[]> {
    const busyAccounts = [...this.#perAccount].flatMap(([id, count]) => (count >= mostAtOnce / 2 ? id : []));
    const due = await dueSubscriptions(connection, { now, busyAccounts, limit: page });
    // After the machine has slept, a post may be under way on a lease that looks lapsed.
    const served = new Set([...this.#underWay.keys()].map(({ subscriptionId }) => subscriptionId));
    return due.filter(({ id }) => !served.has(id));
  }

  async #eraseExpired(): Promise<void> {
    const { store, clock } = this.services;
    const search = { now: clock.trustedNow(), limit: page };
    const found = await expiredSubscriptions(store, search);
    if (found.length < page) this.#nextExpiry = clock.elapsed() + MINUTE;
    if (found.length === 0) return;
    await this.#write(async (transaction) => {
      const ids = (await expiredSubscriptions(transaction, search)).map(({ id }) => id);
      await eraseSubscriptions(transaction, ids);
    });
  }

  #write(work: (transaction: Transaction) => Promise<void>): Promise<void> {
    return this.services.commits.submit({ lane: serverLane, run: ({ transaction }) => work(transaction) });
  }

  /** The lease lapses, and the work is taken up again. The sweeper logs an outage. */
  #report(error: unknown): void {
    if (!isOutage(error)) this.services.log.error({ err: error }, "Posting deliveries failed");
  }
}
