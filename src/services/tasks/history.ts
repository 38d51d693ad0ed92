import { limits } from "../../contract/limits.ts";
import type * as view from "../../contract/task.ts";
import { type TaskContent, textOf } from "../../core/content.ts";
import type { Task } from "../../core/task.ts";
import { type DeliveryState, deliveriesOfRevisions } from "../../store/deliveries/deliveries.ts";
import type { StoredEvent } from "../../store/tasks/events.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import { readHistory } from "./reads.ts";

/** The text that an edit replaced at this revision. */
export function replacedAt(task: Task, content: TaskContent, revision: number): view.TaskEvent["earlier"] {
  const title = task.earlierTitles?.find(({ until }) => until === revision)?.title;
  const input = content.earlierInputs.find(({ until }) => until === revision)?.input;
  return title === undefined && !input ? undefined : { title, request: input && textOf(input) };
}

/** A page of the newest events, or of those before a revision. */
export async function historyView(
  services: Services,
  task: Task,
  content: TaskContent,
  beforeRevision = Number.POSITIVE_INFINITY,
): Promise<view.TaskEvent[]> {
  const { store, hasDeliveries } = services;
  const last = Math.min(task.revision, beforeRevision - 1);
  const first = last - limits.historyPage + 1;
  const [events, deliveries] = await Promise.all([
    readHistory(services, task, first, last),
    hasDeliveries ? deliveriesOfRevisions(store, { id: task.id, first, last }) : [],
  ]);
  return events.map((event) => ({
    revision: event.revision,
    actor: event.role,
    actor_id: event.actorId,
    action: event.action,
    status: event.status,
    note: event.note ?? null,
    progress: event.progress,
    attempt: event.attempt,
    created_at: isoTime(event.at),
    approval: event.approval,
    signature: event.signature,
    earlier: event.action === "edit" ? replacedAt(task, content, event.revision) : undefined,
    notification: notificationView(event, deliveries),
  }));
}

type Notification = view.TaskEvent["notification"];

/** A notification shows the stage of the webhook that is furthest behind. */
const worstFirst = ["failing", "stored", "accepted"] as const;

function notificationView({ revision, messageId }: StoredEvent, deliveries: DeliveryState[]): Notification {
  const webhooks = deliveries
    .filter((delivery) => delivery.revision === revision)
    .map(({ subscription_id, ended, attempts, error }): Notification["webhooks"][number] => {
      const stage = error ? "failing" : ended ? "accepted" : "stored";
      return { subscription_id, stage, attempts, error };
    });
  const worst = worstFirst.find((stage) => webhooks.some((webhook) => webhook.stage === stage));
  return { stage: worst ?? (messageId ? "stored" : "none"), message_id: messageId ?? null, webhooks };
}
