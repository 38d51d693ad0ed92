import { type Status, statusTable } from "../contract/statuses.ts";
import type { Task } from "../core/task.ts";

/** Statuses that other protocols can show only as "submitted" or "working", so that words must tell them apart. */
const hidden: Status[] = ["blocked", "interrupted", "cancel_requested"];

/** What to tell a requester of a status, given the note that came with it and the task's page. */
export function statusText(status: Status, note: string | undefined, url: string): string | undefined {
  if (status === "awaiting_approval") return `A person must approve or decline this at ${url}\n\n${note}`;
  if (!hidden.includes(status)) return note;
  return `${statusTable[status].label}.${note ? `\n\n${note}` : ""}`;
}

/** The note that explains a task's present status. */
export function presentNote({ status, approval, question, error, note }: Task): string | undefined {
  if (status === "awaiting_approval") return approval?.summary;
  if (status === "awaiting_input") return question?.text;
  // The requester's side wrote the answer or the decision, so its note is not repeated back to it.
  const echoes = status === "working" && (note === question?.answer || note === approval?.note);
  return echoes ? undefined : (error?.message ?? note);
}
