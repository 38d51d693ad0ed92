import { IntrayError, invalidArgument } from "../contract/errors.ts";
import { limits, MiB } from "../contract/limits.ts";
import { isFinished, type Status } from "../contract/statuses.ts";
import type { Command, Situation } from "./commands.ts";
import type { Task } from "./task.ts";

const bytesPerRevision = 200;

/** What a command adds to storage: its own text, and the rows that every revision needs. */
export function weigh(command: object): number {
  return bytesPerRevision + Buffer.byteLength(JSON.stringify(command));
}

/**
 * No quota blocks these. None can repeat without an ordinary revision in between, so they fit in the
 * reserve. `start` is here so that a task out of revisions cannot jam the head of its queue.
 */
const alwaysAllowed = new Set<Command["action"]>([
  "approve",
  "decline",
  "answer",
  "cancel",
  "start",
  "renew",
  "release",
  "lapse",
]);

export function nextRevisionIsReserved(task: Task, { plan }: Situation): boolean {
  return task.revision >= plan.revisions - limits.reservedRevisions;
}

export function checkRoomForTask(bytes: number, situation: Situation): void {
  const { plan, usage } = situation;
  if (usage.tasks >= plan.tasks) {
    throw new IntrayError(
      "task_limit",
      `This account holds its limit of ${plan.tasks} tasks. Its owner can delete finished ones, ` +
        "or ask the operator for a larger plan.",
    );
  }
  checkStorage(bytes, situation);
}

export function checkRoomForRevision(
  task: Task,
  command: Command,
  to: Status,
  bytes: number,
  situation: Situation,
): void {
  if (isFinished(to) || alwaysAllowed.has(command.action)) return;
  if (nextRevisionIsReserved(task, situation)) {
    throw new IntrayError(
      "task_update_limit",
      `This task has used ${task.revision} of its ${situation.plan.revisions} revisions, and the rest are ` +
        "kept for decisions and finishing. Complete it, fail it or cancel it.",
    );
  }
  checkStorage(bytes, situation);
  if (command.artifacts && task.artifactBytes + bytes > limits.artifactBytes) {
    throw invalidArgument(
      "artifacts",
      `may total ${limits.artifactBytes / MiB} MiB a task. Link to the rest.`,
    );
  }
}

function checkStorage(bytes: number, { plan, usage }: Situation): void {
  if (usage.bytes + bytes <= plan.bytes) return;
  throw new IntrayError(
    "task_account_storage_limit",
    `The requester's account has used its ${plan.bytes} bytes of task storage. Tasks can still finish. ` +
      "Its owner can delete finished ones, or ask the operator for a larger plan.",
  );
}
