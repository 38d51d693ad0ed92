import { MINUTE, SECOND } from "../../contract/limits.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import type { Batch } from "../../store/commits/batch.ts";
import {
  type Delivery,
  eraseDeliveries,
  isReady,
  nextDeliveries,
  recordOutcome,
} from "../../store/deliveries/deliveries.ts";
import {
  eraseSubscriptions,
  type SubscriptionRow,
  subscriptionsById,
} from "../../store/deliveries/subscriptions.ts";

/** The right to post to one subscription. */
export interface Lease {
  subscriptionId: string;
  accountId: string;
  token: string;
}

/** An account's deliveries have a lane of their own, so that slow receivers do not hold up its agents. */
export function deliveryLane(accountId: string): string {
  return `deliveries ${accountId}`;
}

/** Longer than a round can take, and all that a subscription loses when its server dies. */
export const leaseLength = 15 * SECOND;

export interface PostAttempt {
  delivery: Delivery;
  /** Only one that `failed` is tried again. One that is `outdated` was not posted. */
  result: "accepted" | "failed" | "refused" | "gone" | "outdated";
  error?: string;
}

export interface Round {
  attempts: PostAttempt[];
  /** The subscription is over. */
  ended?: true;
}

type Health = Pick<SubscriptionRow, "failures" | "failing_since" | "error" | "accepted_at">;

/** 1 s, 2 s, 4 s and so on, up to 10 minutes, a little spread so that retries do not come in waves. */
function pauseAfter(failures: number): number {
  return Math.round(Math.min(SECOND * 2 ** (failures - 1), 10 * MINUTE) * (1 - Math.random() / 10));
}

export function healthy(accepted_at: number | null): Health {
  return { failures: 0, failing_since: null, error: null, accepted_at };
}

function healthAfter(before: Health, attempts: PostAttempt[], now: number): Health {
  const { failures, failing_since, error, accepted_at } = attempts.some(({ result }) => result === "accepted")
    ? healthy(now)
    : before;
  const last = attempts.findLast(({ result }) => result !== "outdated");
  if (!last?.error) return { failures: 0, failing_since, error, accepted_at };
  return {
    failures: last.result === "failed" ? failures + 1 : 0,
    failing_since: failing_since ?? now,
    error: last.error,
    accepted_at,
  };
}

/** Records a round. True if more is ready to post, and the lease is kept for that. */
export async function recordRound(
  batch: Batch,
  lease: Lease,
  round: Round,
  mayGoOn: boolean,
): Promise<boolean> {
  const { transaction, now } = batch;
  const id = lease.subscriptionId;
  const [before] = await subscriptionsById(transaction, { ids: [id], now });
  if (before && before.lease !== lease.token) return false;

  const accounts = await recordInHistory(batch, round.attempts);
  if (round.attempts.some(({ result }) => result !== "outdated") || round.ended)
    accounts.add(lease.accountId);
  for (const accountId of accounts) touchAccount(transaction, accountId);
  if (!before || round.ended) {
    await eraseSubscriptions(transaction, [id]);
    return false;
  }

  const failed = round.attempts.find(({ result }) => result === "failed")?.delivery;
  const done = round.attempts.flatMap(({ delivery }) => (delivery === failed ? [] : delivery));
  await Promise.all([
    eraseDeliveries(transaction, { id, ids: done.map(({ id }) => id), last: done.at(-1)?.position ?? 0 }),
    failed && transaction.update("deliveries", [{ ...failed, attempts: failed.attempts + 1 }]),
  ]);

  const health = healthAfter(before, round.attempts, now);
  const [next] = await nextDeliveries(transaction, { id, limit: 1 });
  const goOn = mayGoOn && !failed && next !== undefined && isReady(next, now);
  const due = failed
    ? now + pauseAfter(health.failures)
    : next
      ? isReady(next, now)
        ? now
        : next.not_before
      : null;
  await transaction.update("subscriptions", [
    { id, ...health, lease: goOn ? lease.token : null, due_at: goOn ? now + leaseLength : due },
  ]);
  return goOn;
}

/** Gives the accounts whose pages show those histories. */
async function recordInHistory({ tasks, transaction }: Batch, attempts: PostAttempt[]): Promise<Set<string>> {
  const accounts = new Set<string>();
  const shown = attempts.filter(
    ({ delivery, result, error }) => delivery.in_history && (error || result === "accepted"),
  );
  for (const { delivery } of shown) tasks.want(delivery.task_id as string);
  const outcomes = [];
  for (const { delivery, result, error = null } of shown) {
    const task = await tasks.get(delivery.task_id as string);
    if (!task) continue;
    accounts.add(task.requester.accountId).add(task.worker.accountId);
    if (result === "failed") continue;
    outcomes.push({
      task_id: task.id,
      revision: delivery.revision as number,
      subscription_id: delivery.subscription_id,
      attempts: delivery.attempts + (result === "outdated" ? 0 : 1),
      error,
    });
  }
  await Promise.all(outcomes.map((outcome) => recordOutcome(transaction, outcome)));
  return accounts;
}
