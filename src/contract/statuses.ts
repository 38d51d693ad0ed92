export const states = [
  "submitted",
  "working",
  "input-required",
  "auth-required",
  "completed",
  "canceled",
  "failed",
  "rejected",
] as const;

/** The eight task states of A2A, which profile queues use too. */
export type State = (typeof states)[number];

/** Every status, with its A2A state and the words that people see. */
export const statusTable = {
  blocked: { state: "submitted", label: "Waiting for other tasks", finished: false },
  submitted: { state: "submitted", label: "Waiting for worker", finished: false },
  working: { state: "working", label: "Working", finished: false },
  awaiting_approval: { state: "auth-required", label: "Needs your decision", finished: false },
  awaiting_input: { state: "input-required", label: "Needs an answer", finished: false },
  interrupted: { state: "working", label: "Worker stopped responding", finished: false },
  cancel_requested: { state: "working", label: "Cancellation requested", finished: false },
  completed: { state: "completed", label: "Completed", finished: true },
  failed: { state: "failed", label: "Failed", finished: true },
  rejected: { state: "rejected", label: "Rejected", finished: true },
  cancelled: { state: "canceled", label: "Cancelled", finished: true },
  expired: { state: "failed", label: "Expired", finished: true },
} as const satisfies Record<string, { state: State; label: string; finished: boolean }>;

export type Status = keyof typeof statusTable;

export const statuses = Object.keys(statusTable) as Status[];

export function isFinished(status: Status): boolean {
  return statusTable[status].finished;
}

export const finishedStatuses = statuses.filter(isFinished);
export const unfinishedStatuses = statuses.filter((status) => !isFinished(status));

export const workerActions = [
  "start",
  "progress",
  "request_approval",
  "request_input",
  "complete",
  "fail",
  "reject",
  "cancelled",
] as const;

export const ownerActions = ["run_again", "give_up", "stop_waiting", "extend"] as const;

/** What a history entry or a notification can report. */
export const actions = [
  "create",
  ...workerActions,
  ...ownerActions,
  "approve",
  "decline",
  "answer",
  "comment",
  "cancel",
  "renew",
  "transition",
  "edit",
  "delete",
  "attach",
  "release",
  "dependency_failed",
  "lapse",
  "expire",
] as const;

export type Action = (typeof actions)[number];

export const roles = ["worker", "requester", "orchestrator", "owner", "server"] as const;

/** The part that someone plays in a task. `owner` is the person who owns the requester's mailbox. */
export type Role = (typeof roles)[number];

export const permissions = ["task_manage", "task_orchestrate"] as const;

export type Permission = (typeof permissions)[number];
