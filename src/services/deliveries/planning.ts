import { newId } from "../../contract/ids.ts";
import type { TaskEvent } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import type { Delivery } from "../../store/deliveries/deliveries.ts";
import {
  hasSubscriptions,
  openSubscription,
  type SubscriptionRow,
  subscriptionsTo,
} from "../../store/deliveries/subscriptions.ts";
import { type AlertSettings, alertsFor, wantsResult } from "./alerts.ts";

/** A delivery, before it is addressed to a subscription. */
export type PlannedDelivery = Pick<Delivery, "position" | "id" | "task_id" | "revision" | "in_history"> &
  Partial<Pick<Delivery, "alert" | "not_before">>;

export function addressTo(subscription_id: string, delivery: PlannedDelivery, now: number): Delivery {
  return { subscription_id, alert: null, not_before: now, attempts: 0, ...delivery };
}

export function deliveryOfMessage(
  { id, sequence }: { id: string; sequence: number },
  task_id: string | null = null,
  revision: number | null = null,
): PlannedDelivery {
  return { position: sequence, id, task_id, revision, in_history: task_id ? 1 : 0 };
}

export function deliveryOfRevision(
  task_id: string,
  { revision, actorId }: TaskEvent,
  subscriberId: string | null,
  now: number,
): PlannedDelivery {
  // History shows whether the other side was told, so a delivery to the agent that made the change is left out.
  const in_history = actorId === subscriberId ? 0 : 1;
  return { position: revision, id: newId(now), task_id, revision, in_history };
}

/** What each subscription must be told of a batch. */
export async function deliveriesFor(batch: Batch): Promise<Map<SubscriptionRow, Delivery[]>> {
  const { messages, changes, accountAlerts, transaction, vault, now, cache } = batch;
  const planned = new Map<SubscriptionRow, Delivery[]>();
  if (!(await cache.memoise(hasSubscriptions, transaction))) return planned;
  const topics = new Set(messages.map(({ mailboxId }) => mailboxId));
  for (const { task, event } of changes) if (event) topics.add(task.id).add(task.requester.accountId);
  for (const { accountId } of accountAlerts) topics.add(accountId);
  const rows = topics.size > 0 ? await subscriptionsTo(transaction, { ids: [...topics], now }) : [];
  if (rows.length === 0) return planned;

  const byTopic = new Map<string, SubscriptionRow[]>(rows.map(({ topic }) => [topic, []]));
  for (const row of rows) byTopic.get(row.topic)?.push(row);
  const subscribers = (topic: string): SubscriptionRow[] => byTopic.get(topic) ?? [];
  const plan = (row: SubscriptionRow, delivery: PlannedDelivery): void => {
    if (!planned.has(row)) planned.set(row, []);
    planned.get(row)?.push(addressTo(row.id, delivery, now));
  };

  for (const message of messages) {
    const about = "task" in message.body ? message.body : undefined;
    for (const row of subscribers(message.mailboxId))
      plan(row, deliveryOfMessage(message, about?.task.id, about?.event.revision));
  }
  for (const { before, task, event } of changes) {
    if (!event) continue;
    for (const row of subscribers(task.id))
      plan(row, deliveryOfRevision(task.id, event, row.mailbox_id, now));
    for (const row of subscribers(task.requester.accountId)) {
      for (const { alert, at } of alertsFor(before, task, event, now)) {
        if (alert === "result" && !wantsResult(openSubscription<AlertSettings>(vault, row).settings, task))
          continue;
        const about = { task_id: task.id, revision: event.revision, in_history: 0 };
        plan(row, { position: at, id: newId(now), ...about, alert, not_before: at });
      }
    }
  }
  for (const { accountId, id, alert } of accountAlerts) {
    for (const row of subscribers(accountId))
      plan(row, { position: now, id, alert, task_id: null, revision: null, in_history: 0 });
  }
  return planned;
}
