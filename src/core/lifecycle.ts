import { SECOND } from "../contract/limits.ts";
import { isFinished, type Status } from "../contract/statuses.ts";
import type { Command, Situation } from "./commands.ts";
import { deadlineOf, isOverdue, withDeadlineClock } from "./deadlines.ts";
import { advance, nextLease, type Step } from "./effects.ts";
import {
  checkAttempt,
  checkMove,
  checkProposal,
  checkRevision,
  checkRole,
  checkUnfinished,
} from "./guards.ts";
import { checkRoomForRevision, nextRevisionIsReserved, weigh } from "./quotas.ts";
import { type Change, type Comment, type Content, server, type Task, type TaskEvent } from "./task.ts";
import type { Time } from "./time.ts";
import { ruleFor } from "./transitions.ts";

/**
 * The state machine. Gives the change that a command makes, or undefined if what it asks for is
 * already so, and throws the refusal otherwise. Apply `expiryIfOverdue` first.
 */
export function decide(task: Task, command: Command, situation: Situation): Change | undefined {
  const { actor, now } = situation;
  const { action } = command;
  const rule = ruleFor(command);
  const role = checkRole(task, command, rule, actor);
  if (isAlreadySo(task, command)) return undefined;

  const deleted = action === "delete" ? { at: now, by: actor.id as string } : undefined;
  if (deleted && isFinished(task.status)) return { before: task, task: { ...task, deleted } };

  if (role === "worker") checkAttempt(task, command);
  if (action === "approve" || action === "decline") {
    // A person who comes second should learn what was decided, even if the task has since finished.
    if (task.approval?.status === "withdrawn") checkUnfinished(task);
    checkProposal(task, command);
  }
  checkUnfinished(task);
  checkRevision(task, command, actor);
  const allowed = checkMove(task, command, rule, situation);
  const to = allowed === "interrupted" && action === "lapse" ? afterLapse(task, situation) : allowed;
  const step = { command, to, role, actorId: actor.id, at: now, time: situation };
  if (action === "renew" && to === task.status) {
    return { before: task, task: { ...task, lease: nextLease(task, step) } };
  }

  const bytes = weigh(command);
  checkRoomForRevision(task, command, to, bytes, situation);
  const change = revise(task, step, bytes);
  if (deleted) change.task.deleted = deleted;
  return change;
}

/** The change that ends a task at its deadline. It is dated then, whenever it is noticed. */
export function expiry(task: Task, time: Time): Change {
  const command: Command = { action: "expire" };
  const at = Math.min(deadlineOf(task, time) as number, time.now);
  const step: Step = { command, to: "expired", role: "server", actorId: server.id, at, time };
  return revise(task, step, weigh(command));
}

export function expiryIfOverdue(task: Task, time: Time): Change | undefined {
  return isOverdue(task, time.now) ? expiry(task, time) : undefined;
}

/** Holds a task after a restore, or releases it. This is bookkeeping, and makes no revision. */
export function withHold(task: Task, held: boolean, time: Time): Task {
  // Its worker could not have known when the hold would end, so a running lease starts afresh.
  const { lease } = task;
  const until = lease?.until === undefined ? undefined : time.uptime + lease.seconds * SECOND;
  return withDeadlineClock({ ...task, held: held || undefined, lease: lease && { ...lease, until } }, time);
}

function isAlreadySo({ status, approval }: Task, { action, approvalId }: Command): boolean {
  if (action === "cancel") return status === "cancel_requested" || status === "cancelled";
  if (approval?.id !== approvalId) return false;
  return (
    (action === "approve" && approval?.status === "approved") ||
    (action === "decline" && approval?.status === "declined")
  );
}

function afterLapse(task: Task, situation: Situation): Status {
  if (nextRevisionIsReserved(task, situation)) return "failed";
  return task.attempt < task.maxAttempts ? "submitted" : "interrupted";
}

/** The big texts that a revision adds, if any. */
function contentOf(task: Task, { command, role, at }: Step): Content | undefined {
  const { action, note, input, result, artifacts } = command;
  if (action === "comment") return { comment: { text: note as string, role: role as Comment["role"], at } };
  const completed = task.status === "completed";
  const files = completed ? task.files : undefined;
  const { branch, commit } = task.report ?? {};
  const work =
    completed && (branch || commit) ? { project: task.details.project, branch, commit } : undefined;
  return input || result || artifacts || files || work
    ? { input, result, artifacts, files, work }
    : undefined;
}

function revise(before: Task, step: Step, bytes: number): Change {
  const { action, note, artifacts } = step.command;
  const task = advance(before, step);
  task.bytes += bytes;

  const content = contentOf(task, step);
  if (content) task.contentRevision = task.revision;
  if (artifacts) task.artifactBytes += bytes;

  const event: TaskEvent = {
    revision: task.revision,
    action,
    role: step.role,
    actorId: step.actorId,
    status: task.status,
    progress: task.progress,
    attempt: task.attempt,
    at: step.at,
    note,
    authRequired: task.authRequired,
    signature: step.command.signature,
  };
  if (task.approval && task.approval !== before.approval) {
    event.approval = { id: task.approval.id, status: task.approval.status };
  }
  return { before, task, event, content };
}
