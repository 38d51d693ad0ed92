import { type Action, isFinished, type Status } from "../../../src/contract/statuses.ts";
import type { TaskEvent, TaskWithHistory } from "../../../src/contract/task.ts";

/** One occasion on which a task waits for its owner: one proposal, one question, one interruption. */
export interface Prompt {
  status: Status;
  /** The revision that began it. */
  since: number;
  approvalId?: string;
}

const prompting: Status[] = ["awaiting_approval", "awaiting_input", "interrupted", "cancel_requested"];

/** A queue's `transition` can put one question in the place of another, with no other status in between. */
const beginnings: Action[] = ["request_approval", "request_input", "transition", "lapse", "cancel"];

export function promptOf({ status, events, approval }: TaskWithHistory): Prompt | undefined {
  if (!prompting.includes(status)) return undefined;
  const since = events.findLast(({ action }) => beginnings.includes(action))?.revision ?? 0;
  return { status, since, approvalId: status === "awaiting_approval" ? approval?.id : undefined };
}

/** The id of a prompt's `Subject`. */
export function promptId(prompt: Prompt): string {
  return JSON.stringify(prompt);
}

/** The id of the `Subject` that holds the reason for a cancellation, which needs no prompt. */
export const cancellationId = "cancellation";

/** The id of the `Subject` that holds a comment, which needs no prompt either. */
export const commentId = "comment";

export function canCancel({ status }: TaskWithHistory): boolean {
  return status !== "cancel_requested" && !isFinished(status);
}

/** Whether a reply to this subject can still be sent. */
export function isOpen(task: TaskWithHistory, subjectId: string): boolean {
  if (subjectId === cancellationId) return canCancel(task);
  if (subjectId === commentId) return !isFinished(task.status);
  const prompt = promptOf(task);
  return prompt !== undefined && promptId(prompt) === subjectId;
}

/** The entry of the history that closed a subject, or "unknown" if it lies before the entries that were read. */
export function closingEvent(
  { events }: TaskWithHistory,
  subjectId: string,
): TaskEvent | "unknown" | undefined {
  if (subjectId === cancellationId) return events.find(({ action }) => action === "cancel");
  if (subjectId === commentId)
    return events.findLast(({ action, actor }) => action === "comment" && actor === "owner");
  const { status, since }: Prompt = JSON.parse(subjectId);
  if ((events[0]?.revision ?? 0) > since + 1) return "unknown";
  return events.find(
    (event) => event.revision > since && (event.status !== status || beginnings.includes(event.action)),
  );
}

/** What a reply to this subject is called. */
export function replyName(subjectId: string): string {
  if (subjectId === commentId) return "comment";
  if (subjectId === cancellationId) return "note";
  return (JSON.parse(subjectId) as Prompt).status === "awaiting_input" ? "answer" : "note";
}
