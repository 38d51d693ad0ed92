import { IntrayError } from "../../contract/errors.ts";
import { limits, SECOND } from "../../contract/limits.ts";
import { type Delivery, isReady, nextDeliveries } from "../../store/deliveries/deliveries.ts";
import {
  credentialUse,
  openSubscription,
  type Subscription,
  subscriptionsById,
} from "../../store/deliveries/subscriptions.ts";
import { hasLapsed } from "../mailboxes/agents.ts";
import type { Services } from "../services.ts";
import type { Lease, PostAttempt, Round } from "./outcomes.ts";

const mostInRound = 100;

/** No post starts later in a round than this, so a revoked credential or a removal tells within it. */
const longestRound = SECOND / 4;

/**
 * These statuses may be about the one post rather than the receiver. After that many attempts, which take
 * about an hour, it makes way for those behind it.
 */
const objections = { statuses: [400, 422, 500], attempts: 15 };

/** Posts a subscription's next deliveries in order, up to the first that fails. It writes nothing. */
export async function postRound(services: Services, lease: Lease): Promise<Round> {
  const { store, clock, outbox } = services;
  const [[row], deliveries] = await Promise.all([
    subscriptionsById(store, { ids: [lease.subscriptionId], now: clock.now() }),
    nextDeliveries(store, { id: lease.subscriptionId, limit: mostInRound }),
  ]);
  if (row?.lease !== lease.token) return { attempts: [] };
  if (row.credential_id && (await credentialIsDead(services, row.credential_id)))
    return { attempts: [], ended: true };

  const subscription = openSubscription(store.vault, row);
  const until = clock.elapsed() + longestRound;
  const attempts: PostAttempt[] = [];
  for (const delivery of deliveries) {
    if (!isReady(delivery, clock.now())) break;
    const tried = await attemptPost(services, subscription, delivery);
    // A post that was cut off by our own shutdown says nothing about the receiver.
    if (tried.error && outbox.sender.stopped) break;
    attempts.push(tried);
    if (tried.result === "gone") return { attempts, ended: true };
    if (tried.result === "failed" || clock.elapsed() >= until) break;
  }
  return { attempts };
}

async function credentialIsDead({ store, clock }: Services, id: string): Promise<boolean> {
  const [use] = await credentialUse(store, { id });
  return !use || hasLapsed(use.last_used_at ?? use.created_at, clock.trustedNow());
}

async function attemptPost(
  services: Services,
  subscription: Subscription,
  delivery: Delivery,
): Promise<PostAttempt> {
  const { outbox, clock, log } = services;
  if (clock.trustedNow() - delivery.not_before >= limits.retention)
    return { delivery, result: "outdated", error: "The receiver did not accept it within 7 days." };
  if (subscription.settings.damaged)
    return { delivery, result: "failed", error: "Its settings are damaged. Remove it, and add it again." };
  try {
    const format = outbox.formats.get(subscription.kind);
    if (!format) throw new Error(`No format is known for a subscription of kind ${subscription.kind}.`);
    const posts = await format.render(services, subscription, delivery);
    for (const post of posts) {
      const { failure } = await outbox.sender.post(subscription.settings.url, post);
      if (!failure) continue;
      const { status = 0, message: error } = failure;
      if (status === 410 || format.endsOn?.includes(status)) return { delivery, result: "gone", error };
      // One such answer from a receiver that is just coming back is no verdict on the post.
      const isRepeated = error === subscription.error && delivery.attempts + 1 >= objections.attempts;
      const objects = isRepeated && objections.statuses.includes(status);
      return { delivery, result: status === 413 || objects ? "refused" : "failed", error };
    }
    return { delivery, result: posts.length > 0 ? "accepted" : "outdated" };
  } catch (error) {
    if (error instanceof IntrayError && error.code === "unavailable") throw error;
    log.error({ err: error }, "A delivery could not be prepared");
    return { delivery, result: "failed", error: "The server met an error of its own, which is in its log." };
  }
}
