import { IntrayError } from "../contract/errors.ts";
import type { Part } from "../contract/parts.ts";
import { isFinished } from "../contract/statuses.ts";
import { canRead, plays, taskNotFound } from "./access.ts";
import type { Draft } from "./create.ts";
import type { Actor, Task } from "./task.ts";

/** True of a task that failed, expired, was rejected or was cancelled. */
export function didNotComplete({ status }: Task): boolean {
  return isFinished(status) && status !== "completed";
}

export function checkRetry(task: Task, actor: Actor): void {
  if (!canRead(actor, task)) throw taskNotFound();
  if (!plays("requester", actor, task) && !plays("owner", actor, task))
    throw new IntrayError(
      "forbidden",
      "Only its requester or the person who owns its requester may retry this task.",
    );
  if (didNotComplete(task)) return;
  const advice = isFinished(task.status)
    ? "Follow it up with a new task instead."
    : "Wait for it to end, or cancel it.";
  throw new IntrayError(
    "invalid_task_transition",
    `This task is ${task.status}, so there is nothing to retry. ${advice}`,
  );
}

/** True of a task that a retry of its dependency should bring back. Each is brought back only once. */
export function awaitsRetry({ error, retriedAs }: Task): boolean {
  return error?.code === "dependency_failed" && retriedAs === undefined;
}

/** What was asked of the task, and nothing of what happened to it: no approval, answer or comment carries over. */
export function retryDraft(task: Task, input: Part[]): Draft {
  const { id, title, maxAttempts, awaitsFiles = 0, files = [], details, followUpTo } = task;
  // On a task that a mailbox sent to itself, only the files that it waited for came with the request.
  const sent =
    task.requester.id === task.worker.id
      ? files.slice(0, awaitsFiles)
      : files.filter(({ by }) => by === "requester");
  return {
    title,
    input,
    maxAttempts,
    awaitsFiles,
    // A task on a profile queue has no deadline. Any other gets the default one, since its own may have passed.
    expiresAt: task.expiresAt === null ? null : undefined,
    details: { ...details, messageId: undefined },
    retry: { of: id, followUpTo, files: sent.map((file) => ({ ...file, revision: 1 })) },
  };
}
