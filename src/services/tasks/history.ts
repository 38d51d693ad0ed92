import { limits } from "../../contract/limits.ts";
import type * as view from "../../contract/task.ts";
import { type TaskContent, textOf } from "../../core/content.ts";
import type { Task } from "../../core/task.ts";
import { readEvents } from "../../store/events.ts";
import type { Services } from "../services.ts";
import { isoTime } from "./views.ts";

/** The text that an edit replaced at this revision. */
export function replacedAt(task: Task, content: TaskContent, revision: number): view.TaskEvent["earlier"] {
  const title = task.earlierTitles?.find(({ until }) => until === revision)?.title;
  const input = content.earlierInputs.find(({ until }) => until === revision)?.input;
  return title === undefined && !input ? undefined : { title, request: input && textOf(input) };
}

/** A page of the newest events, or of those before a revision. */
export async function historyView(
  { store }: Services,
  task: Task,
  content: TaskContent,
  beforeRevision = Number.POSITIVE_INFINITY,
): Promise<view.TaskEvent[]> {
  const last = Math.min(task.revision, beforeRevision - 1);
  const events = await readEvents(store, task.id, last - limits.historyPage + 1, last);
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
    notification: {
      stage: event.messageId ? "stored" : "none",
      message_id: event.messageId ?? null,
      webhooks: [],
    },
  }));
}
