import { IntrayError } from "../contract/errors.ts";
import { isFinished } from "../contract/statuses.ts";
import { canRead, keptByRequester, plays, taskNotFound } from "./access.ts";
import type { Actor, Task } from "./task.ts";

/** The time from which a plan's retention counts. Null for a queue's task, which stays until it is deleted. */
export function retainedFrom({ deleted }: Task, deadline: number | null): number | null {
  return deleted ? Math.max(deleted.at, deadline ?? 0) : deadline;
}

/**
 * True if the requester deleted the task and no person ever decided on it, so that nobody can read it.
 * It stays for a fixed time on every plan, only so that its request keys still answer retries.
 */
export function isDiscarded(task: Task): boolean {
  return !keptByRequester(task) && !task.lastDecision;
}

/** Refuses unless the actor may erase the task now. */
export function checkErasable(task: Task, actor: Actor): void {
  if (!canRead(actor, task)) throw taskNotFound();
  if (!plays("owner", actor, task))
    throw new IntrayError("forbidden", "Only the person who owns its requester may delete this task.");
  if (!isFinished(task.status)) {
    throw new IntrayError(
      "invalid_task_transition",
      `This task is ${task.status}. Only a finished task can be deleted, so cancel it first.`,
    );
  }
}
