import { type Role, type State, type Status, unfinishedStatuses } from "../contract/statuses.ts";
import type { Command } from "./commands.ts";

type Moves = Partial<Record<Status, Status>>;

export interface Rule {
  by: Role[];
  /** The statuses that the action is allowed in, and where each leads. */
  moves: Moves;
}

function from(statuses: readonly Status[], to?: Status): Moves {
  return Object.fromEntries(statuses.map((status) => [status, to ?? status]));
}

const running: Status[] = ["working", "interrupted"];
const worker: Role[] = ["worker"];
const owner: Role[] = ["owner"];
const requester: Role[] = ["requester", "owner"];
const queue: Role[] = ["worker", "orchestrator"];

/** Who may do what, and when. Only `approve` and `decline` lead from `awaiting_approval` back to work. */
export const lifecycle: Record<Exclude<Command["action"], "transition">, Rule> = {
  start: { by: worker, moves: { submitted: "working" } },
  reject: { by: worker, moves: { submitted: "rejected" } },
  progress: { by: worker, moves: from(running, "working") },
  request_approval: { by: worker, moves: from(running, "awaiting_approval") },
  request_input: { by: worker, moves: from(running, "awaiting_input") },
  complete: { by: worker, moves: from([...running, "cancel_requested"], "completed") },
  fail: { by: ["worker", "server"], moves: from(unfinishedStatuses, "failed") },
  cancelled: { by: worker, moves: from(unfinishedStatuses, "cancelled") },
  renew: {
    by: worker,
    moves: {
      ...from(["awaiting_approval", "awaiting_input", "cancel_requested"]),
      ...from(running, "working"),
    },
  },

  answer: { by: requester, moves: { awaiting_input: "working" } },
  comment: { by: requester, moves: from(unfinishedStatuses) },
  cancel: {
    // The server passes a cancellation down to subtasks.
    by: [...requester, "server"],
    moves: {
      ...from(["working", "awaiting_approval"], "cancel_requested"),
      ...from(["submitted", "blocked", "awaiting_input", "interrupted"], "cancelled"),
    },
  },

  approve: { by: owner, moves: { awaiting_approval: "working" } },
  decline: { by: owner, moves: { awaiting_approval: "working" } },
  run_again: { by: owner, moves: { interrupted: "submitted" } },
  give_up: { by: owner, moves: { interrupted: "failed" } },
  stop_waiting: { by: owner, moves: { cancel_requested: "cancelled" } },
  extend: { by: owner, moves: from(unfinishedStatuses) },

  attach: {
    by: [...worker, ...requester],
    moves: from(unfinishedStatuses.filter((status) => status !== "awaiting_approval")),
  },
  edit: { by: queue, moves: from(unfinishedStatuses) },
  delete: { by: queue, moves: from(unfinishedStatuses, "cancelled") },

  release: { by: ["server"], moves: { blocked: "submitted" } },
  dependency_failed: { by: ["server"], moves: { blocked: "failed" } },
  lapse: { by: ["server"], moves: { working: "interrupted", cancel_requested: "cancelled" } },
  expire: { by: ["server"], moves: from(unfinishedStatuses, "expired") },
};

const free: Status[] = ["submitted", "awaiting_input", ...running];

/** Profile queues name the state that they want, not an action. */
export const transitions: Record<State, Rule> = {
  submitted: { by: queue, moves: from(free, "submitted") },
  working: { by: queue, moves: from(free, "working") },
  "input-required": { by: queue, moves: from(free, "awaiting_input") },
  "auth-required": { by: queue, moves: from(free, "awaiting_input") },
  completed: { by: queue, moves: from([...free, "cancel_requested"], "completed") },
  failed: { by: queue, moves: from(unfinishedStatuses, "failed") },
  canceled: { by: queue, moves: from(unfinishedStatuses, "cancelled") },
  rejected: { by: queue, moves: from(unfinishedStatuses, "rejected") },
};

export function ruleFor({ action, state }: Command): Rule {
  return action === "transition" ? transitions[state as State] : lifecycle[action];
}
