import { IntrayError, invalidArgument } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import { isFinished, type Role, type Status } from "../contract/statuses.ts";
import { canRead, plays, taskNotFound } from "./access.ts";
import type { Command, Situation } from "./commands.ts";
import { checkDeadline, deadlineOf } from "./deadlines.ts";
import type { Actor, Task } from "./task.ts";
import { lifecycle, type Rule } from "./transitions.ts";

const whoIs: Record<Role, string> = {
  worker: "its worker",
  requester: "its requester",
  orchestrator: "an orchestrator",
  owner: "the person who owns its requester",
  server: "the server",
};

/** The part in which the actor may give this command. */
export function checkRole(task: Task, { action }: Command, rule: Rule, actor: Actor): Role {
  if (!canRead(actor, task)) throw taskNotFound();
  const role = rule.by.find((candidate) => plays(candidate, actor, task));
  if (!role) {
    const callers = rule.by.length > 1 ? rule.by.filter((candidate) => candidate !== "server") : rule.by;
    const allowed = callers.map((candidate) => whoIs[candidate]).join(" or ");
    throw new IntrayError("forbidden", `Only ${allowed} may ${action} this task.`);
  }
  return role === "orchestrator" && plays("requester", actor, task) ? "requester" : role;
}

/** Keeps a worker that was given up for lost from writing over the one that took its place. */
export function checkAttempt(task: Task, { action, attempt }: Command): void {
  if (action === "edit" || action === "delete") return;
  const needNotName = attempt === undefined && (!task.leased || action === "start" || action === "reject");
  if (!needNotName && (attempt ?? 1) !== task.attempt) throw staleAttempt(task, attempt ?? 1);
}

export function staleAttempt(task: Task, attempt: number): IntrayError {
  return new IntrayError(
    "stale_attempt",
    `This task is on attempt ${task.attempt}, not ${attempt}. If you began attempt ${task.attempt}, say so ` +
      "in attempt. Otherwise stop working on it.",
    { field: "attempt" },
  );
}

export function checkUnfinished({ status }: Task): void {
  if (status === "expired") {
    throw new IntrayError(
      "task_expired",
      "This task passed its deadline. Create a new one if it is still needed.",
    );
  }
  if (isFinished(status)) {
    throw new IntrayError(
      "task_already_finished",
      `This task is ${status}, and a finished task never changes.`,
    );
  }
}

export function checkRevision(task: Task, { revision }: Command, actor: Actor): void {
  if (revision === undefined || revision === task.revision) return;
  // A caller has missed nothing if only its own uploads came in between.
  const uploads = task.uploadsSince;
  if (uploads?.by === actor.id && revision >= uploads.revision && revision < task.revision) return;
  throw new IntrayError(
    "task_revision_conflict",
    `This task is at revision ${task.revision}, not ${revision}. Read it again before you change it.`,
    { current_revision: task.revision },
  );
}

/** A decision names its proposal, so that it cannot land on one that the person never saw. */
export function checkProposal({ approval, revision }: Task, { approvalId }: Command): void {
  if (!approval || approval.id !== approvalId) {
    throw new IntrayError(
      "task_revision_conflict",
      "That is not this task's current proposal. Read the task again before you decide.",
      { field: "approval_id", current_revision: revision },
    );
  }
  if (approval.status !== "pending") {
    throw new IntrayError("invalid_task_transition", `This proposal was already ${approval.status}.`);
  }
}

/** The status that the command leads to. */
export function checkMove(task: Task, command: Command, rule: Rule, situation: Situation): Status {
  const to = rule.moves[task.status];
  if (!to) throw refuseMove(task, command, rule, situation.actor);
  if (task.held) checkHold(command, to);

  if (to === "completed" && task.approval?.status === "withdrawn") {
    throw new IntrayError(
      "invalid_task_transition",
      "The cancellation request withdrew a pending approval, so this task cannot complete. " +
        "Confirm the cancellation or fail it.",
    );
  }
  if (command.state === "submitted" && task.leased && task.status !== "submitted") {
    throw new IntrayError(
      "invalid_task_transition",
      "A leased task goes back to its queue only when its owner chooses Run again.",
    );
  }
  if (command.progress !== undefined && command.progress < task.progress) {
    throw invalidArgument("progress", `may not fall. It is ${task.progress} now.`);
  }
  if (command.action === "renew" && !task.lease) {
    throw new IntrayError(
      "invalid_task_transition",
      "This task has no lease. Ask for one with lease_seconds.",
    );
  }
  if (command.expiresAt !== undefined) checkExtension(task, command.expiresAt, situation);
  if (command.action === "comment" && (task.comments ?? 0) >= limits.commentsPerTask) {
    throw new IntrayError(
      "task_update_limit",
      `A task may have ${limits.commentsPerTask} comments. Follow it up with a new task when it has finished.`,
    );
  }
  if (command.file) checkAttachment(task, situation.actor);
  if (command.title !== undefined || command.input) checkRewording(task, situation.actor);
  return to;
}

function refuseMove(task: Task, command: Command, rule: Rule, actor: Actor): IntrayError {
  if (task.status === "awaiting_approval" && rule.by.includes("worker")) {
    return new IntrayError(
      "approval_pending",
      "A person has yet to decide on this task's proposal. Wait for the decision with get_task.",
    );
  }
  const tried = command.state ? `move to ${command.state}` : command.action;
  const possible = Object.entries(lifecycle)
    .filter(([, { by, moves }]) => moves[task.status] && by[0] && plays(by[0], actor, task))
    .map(([action]) => action);
  const advice = possible.length > 0 ? `You can: ${possible.join(", ")}.` : "Read it again later.";
  return new IntrayError(
    "invalid_task_transition",
    `You cannot ${tried} a task that is ${task.status}. ${advice}`,
  );
}

/** None of these tells a worker to begin or to go on with work that may already have been done. */
const allowedWhileHeld: Command["action"][] = [
  "cancel",
  "comment",
  "extend",
  "attach",
  "edit",
  "release",
  "renew",
];

function checkHold({ action }: Command, to: Status): void {
  if (isFinished(to) || allowedWhileHeld.includes(action)) return;
  throw new IntrayError(
    "task_held",
    "The server was restored from a backup, and this task may have been done since. " +
      "It is held until its owner releases it, on the website's home page.",
  );
}

function checkExtension(task: Task, expiresAt: number, situation: Situation): void {
  const { now, latestDeadline } = situation;
  const deadline = deadlineOf(task, situation);
  if (deadline === null) {
    throw new IntrayError("invalid_task_transition", "This task has no deadline to extend.");
  }
  checkDeadline(expiresAt, deadline, now);
  if (latestDeadline !== undefined && expiresAt > latestDeadline) {
    const latest = new Date(latestDeadline).toISOString();
    throw invalidArgument(
      "expires_at",
      `may be no later than the parent task's deadline, ${latest}. Extend that first.`,
    );
  }
}

function checkAttachment(task: Task, actor: Actor): void {
  if ((task.files?.length ?? 0) >= limits.filesPerTask) {
    throw new IntrayError(
      "task_update_limit",
      `A task may have ${limits.filesPerTask} files. Put the rest in an archive.`,
    );
  }
  if (task.approval?.status === "approved" && !plays("worker", actor, task)) {
    throw new IntrayError(
      "invalid_task_transition",
      "An approval covers this task's request and files, so its requester can add none. Create a new task instead.",
    );
  }
}

function checkRewording(task: Task, actor: Actor): void {
  if (actor.kind !== "agent" || actor.accountId !== task.requester.accountId) {
    throw new IntrayError("forbidden", "Only the requester's account may edit a task's name or description.");
  }
  if (task.frozen) {
    throw new IntrayError(
      task.status === "awaiting_approval" ? "approval_pending" : "invalid_task_transition",
      "An approval covers this task's name and description, so they are fixed. Create a new task instead.",
    );
  }
}
