import { hash } from "node:crypto";
import type { Output } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import {
  credentialUse,
  eraseSubscriptions,
  openSubscription,
  retryNow,
  type Settings,
  type Subscription,
  sealSettings,
  subscriptionsById,
  subscriptionsTo,
} from "../../store/deliveries/subscriptions.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import type { Caller } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import { healthy } from "./outcomes.ts";
import { addressTo, type PlannedDelivery } from "./planning.ts";
import type { Answer, Post } from "./sender.ts";

/** Announced when anything subscribes. */
export const subscribed = "subscribed";

/** For one subscriber to one mailbox, task or account. */
const mostSubscriptions = 10;

/** Challenges and tests, each of which makes the server call out at once. */
const trialsPerMinute = 30;

/** The id follows from what is asked for, so asking again refreshes the subscription and adds no second one. */
export function subscriptionId({ store }: Services, subscriber: Caller, ...identity: string[]): string {
  const fingerprint = store.vault.fingerprint(JSON.stringify(["subscription", subscriber.id, ...identity]));
  return hash("sha256", fingerprint, "hex").slice(0, 32);
}

export async function findSubscription<Own extends Settings>(
  { store, clock }: Services,
  id: string,
  connection: Connection = store,
): Promise<Subscription<Own> | undefined> {
  const [row] = await subscriptionsById(connection, { ids: [id], now: clock.now() });
  return row && openSubscription(store.vault, row);
}

/** Oldest first. */
export async function listSubscriptions<Own extends Settings>(
  { store, clock }: Services,
  topics: string[],
): Promise<Subscription<Own>[]> {
  const rows = await subscriptionsTo(store, { ids: topics, now: clock.now() });
  return rows
    .sort((one, other) => one.created_at - other.created_at)
    .map((row) => openSubscription(store.vault, row));
}

type Wanted<Own extends Settings> = Pick<
  Subscription<Own>,
  "id" | "kind" | "topic" | "settings" | "expires_at"
>;

/** Adds a subscription, with the earlier deliveries that it asks for, or refreshes the one with that id. */
export async function saveSubscription<Own extends Settings>(
  services: Services,
  transaction: Transaction,
  subscriber: Caller,
  wanted: Wanted<Own>,
  backlog?: () => Promise<PlannedDelivery[]>,
): Promise<Subscription<Own>> {
  const { id, topic, expires_at } = wanted;
  const now = services.clock.now();
  const agent = subscriber.kind === "agent" ? subscriber : undefined;
  const [account_id, mailbox_id] = [agent?.accountId ?? subscriber.id, agent?.id ?? null];
  const credential_id = agent?.credentialId ?? null;
  if (credential_id && (await credentialUse(transaction, { id: credential_id })).length === 0)
    throw new IntrayError("unauthenticated", "This credential has just been revoked.");

  const settings = sealSettings(services.store.vault, id, wanted.settings);
  const siblings = await subscriptionsTo(transaction, { ids: [topic], now });
  if (siblings.some((row) => row.id === id)) {
    await transaction.update("subscriptions", [{ id, credential_id, settings, expires_at }]);
    await retryNow(transaction, id, now);
  } else {
    if (siblings.filter((row) => row.mailbox_id === mailbox_id).length >= mostSubscriptions) {
      throw new IntrayError(
        "forbidden",
        `You already have ${mostSubscriptions} of these, which is the limit. Remove one first.`,
      );
    }
    // One with this id may have expired and not yet been swept away.
    await eraseSubscriptions(transaction, [id]);
    const deliveries = ((await backlog?.()) ?? []).map((earlier) => addressTo(id, earlier, now));
    const owners = { account_id, mailbox_id, credential_id };
    const due_at = deliveries.length > 0 ? now : null;
    await transaction.insert("subscriptions", [
      { ...wanted, ...owners, ...healthy(null), settings, created_at: now, due_at, lease: null },
    ]);
    await transaction.insert("deliveries", deliveries);
    transaction.announce(subscribed);
  }
  return (await findSubscription<Own>(services, id, transaction)) as Subscription<Own>;
}

export async function removeSubscription(
  { commits }: Services,
  subscriber: Caller,
  found?: Subscription,
): Promise<{ removed: true }> {
  if (found) await commits.transact(subscriber, (transaction) => eraseSubscriptions(transaction, [found.id]));
  return { removed: true };
}

/** Posts at once, outside the queue, for a caller who waits for the answer. */
export function postNow(
  { rateLimits, sender }: Services,
  caller: Caller,
  url: string,
  post: Post,
): Promise<Answer> {
  rateLimits.spend(`receiver tests ${caller.id}`, trialsPerMinute, "Too many tests of a receiver.");
  return sender.post(url, post);
}

/** A receiver that passes a test works again, so its waiting deliveries are posted at once. */
export async function testSubscription(
  services: Services,
  caller: Caller,
  { id, settings }: Subscription,
  post: Post,
): Promise<Output<"test_subscription">> {
  const { failure } = await postNow(services, caller, settings.url, post);
  if (failure) return { accepted: false, error: failure.message };
  await services.commits.transact(caller, async (transaction) => {
    const now = services.clock.now();
    await transaction.update("subscriptions", [{ id, ...healthy(now) }]);
    await retryNow(transaction, id, now);
  });
  return { accepted: true, error: null };
}

export function healthView({ created_at, accepted_at, failing_since, error }: Subscription): {
  created_at: string;
  last_accepted_at: string | null;
  failing_since: string | null;
  error: string | null;
} {
  return {
    created_at: isoTime(created_at),
    last_accepted_at: isoTime(accepted_at),
    failing_since: isoTime(failing_since),
    error,
  };
}
