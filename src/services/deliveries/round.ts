import { isOutage } from "../../contract/errors.ts";
import { limits, SECOND } from "../../contract/limits.ts";
import { type Delivery, isReady, nextDeliveries } from "../../store/deliveries/deliveries.ts";
import {
  credentialUse,
  openSubscription,
  type Subscription,
  subscriptionsById,
} from "../../store/deliveries/subscriptions.ts";
import type { Share } from "../calls/capacity.ts";
import { hasLapsed } from "../mailboxes/agents.ts";
import type { Services } from "../services.ts";
import type { Format } from "./format.ts";
import { deliveryLane, type Lease, type PostAttempt, type Round } from "./outcomes.ts";

const mostInRound = 100;

/** No post starts later in a round than this, so a revoked credential or a removal takes effect within it. */
const longestRound = SECOND / 4;

/**
 * These statuses may be about the one post rather than the receiver. After that many attempts, which take
 * about an hour, it makes way for those behind it.
 */
const objections = { statuses: [400, 422, 500], attempts: 15 };

/** Posts a subscription's next deliveries in order, up to the first that fails. It writes nothing. */
export async function postRound(
  services: Services,
  formats: Map<string, Format>,
  lease: Lease,
): Promise<Round> {
  const { store, clock, sender, capacity } = services;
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
    const tried = await capacity.during(deliveryLane(lease.accountId), (share) =>
      attemptPost(services, formats.get(row.kind), { subscription, delivery, share }),
    );
    // A post that was cut off by our own shutdown says nothing about the receiver.
    if (tried.error && sender.stopped) break;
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
  format: Format | undefined,
  { subscription, delivery, share }: { subscription: Subscription; delivery: Delivery; share: Share },
): Promise<PostAttempt> {
  const { sender, clock, log } = services;
  if (clock.trustedNow() - delivery.not_before >= limits.retention)
    return { delivery, result: "outdated", error: "The receiver did not accept it within 7 days." };
  if (subscription.settings.damaged)
    return { delivery, result: "failed", error: "Its settings are damaged. Remove it, and add it again." };
  try {
    if (!format) throw new Error(`No format is known for a subscription of kind ${subscription.kind}.`);
    const posts = await format.render(services, subscription, delivery, share);
    for (const post of posts) {
      const { failure } = await sender.post(subscription.settings.url, post);
      if (!failure) continue;
      const { status = 0, message: error } = failure;
      if (status === 410 || format.endsOn?.includes(status)) return { delivery, result: "gone", error };
      // A receiver that is restarting may give such an answer once, so only a repeated one is blamed on the post.
      const isRepeated = error === subscription.error && delivery.attempts + 1 >= objections.attempts;
      const objects = isRepeated && objections.statuses.includes(status);
      return { delivery, result: status === 413 || objects ? "refused" : "failed", error };
    }
    return { delivery, result: posts.length > 0 ? "accepted" : "outdated" };
  } catch (error) {
    if (isOutage(error)) throw error;
    log.error({ err: error }, "A delivery could not be prepared");
    return { delivery, result: "failed", error: "The server met an error of its own, which is in its log." };
  }
}
