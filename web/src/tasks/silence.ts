import { MINUTE } from "../../../src/contract/limits.ts";
import type { Status } from "../../../src/contract/statuses.ts";
import type { TaskSummary } from "../../../src/contract/task.ts";
import { formatDuration } from "../ui/format.ts";

const longSilence = 30 * MINUTE;

const complaints: Partial<Record<Status, string>> = {
  submitted: "Unclaimed",
  working: "Silent",
  cancel_requested: "Unconfirmed",
};

/** "Silent for 2 h", if the task has waited on its worker for long. A running lease is a sign of life. */
export function silenceOf(task: TaskSummary, now: number): string | undefined {
  const complaint = complaints[task.status];
  const quiet = now - Date.parse(task.updated_at);
  if (!complaint || task.held || task.lease_expires_at || quiet < longSilence) return undefined;
  return `${complaint} for ${formatDuration(quiet)}`;
}
