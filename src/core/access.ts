import { IntrayError } from "../contract/errors.ts";
import type { Plan } from "../contract/plans.ts";
import type { Permission, Role } from "../contract/statuses.ts";
import type { Actor, Task } from "./task.ts";

/** One answer for a task that does not exist and a task that is not yours. */
export function taskNotFound(): IntrayError {
  return new IntrayError("task_not_found", "There is no such task. Check the id against your task list.");
}

export function plays(role: Role, actor: Actor, task: Task): boolean {
  switch (role) {
    case "worker":
    case "requester":
      return actor.kind === "agent" && actor.id === task[role].id;
    case "orchestrator":
      return actor.kind === "agent" && !!actor.orchestrating && actor.accountId === task.worker.accountId;
    case "owner":
      return actor.kind === "person" && actor.id === task.requester.accountId;
    case "server":
      return actor.kind === "server";
  }
}

/** Deleting takes a task off the worker's queue. Its requester keeps it, unless it did the deleting. */
export function keptByRequester(task: Task): boolean {
  return task.deleted?.by !== task.requester.id;
}

export function canRead(actor: Actor, task: Task): boolean {
  if (plays("server", actor, task)) return true;
  if (plays("owner", actor, task) && task.lastDecision) return true;
  if (plays("owner", actor, task) || plays("requester", actor, task)) return keptByRequester(task);
  if (task.deleted) return false;
  const ownsWorker = actor.kind === "person" && actor.id === task.worker.accountId;
  return ownsWorker || plays("worker", actor, task) || plays("orchestrator", actor, task);
}

/** The mailboxes to tell of a change: each participant that did not make it. */
export function recipients(task: Task, actorId: string | null): string[] {
  const { worker, requester } = task;
  return (worker.id === requester.id ? [worker.id] : [worker.id, requester.id]).filter(
    (id) => id !== actorId,
  );
}

/** Why a mailbox may not use its own queue, or another's; undefined if it may. */
export function queueRefusal(
  plan: Plan,
  granted: readonly Permission[],
  needs: readonly Permission[],
): IntrayError | undefined {
  if (!plan.queues) {
    return new IntrayError(
      "plan_required",
      "Task queues need the max plan. The server's operator can change your account's plan.",
    );
  }
  const missing = needs.find((permission) => !granted.includes(permission));
  return (
    missing &&
    new IntrayError(
      "permission_required",
      `This mailbox lacks the ${missing} permission. Its owner can grant it on the mailbox's page.`,
    )
  );
}
