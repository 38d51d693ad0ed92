import { invalidArgument } from "../contract/errors.ts";
import { limits, MINUTE, SECOND } from "../contract/limits.ts";
import { isFinished, type Status } from "../contract/statuses.ts";
import type { Task } from "./task.ts";
import { type Time, timeOfDay } from "./time.ts";

/** When the task will expire, as far as is known now. Null if it has no deadline. */
export function deadlineOf({ expiresAt, defaultDeadline }: Task, time: Time): number | null {
  if (!defaultDeadline) return expiresAt;
  const { at, pausedAt = time.uptime } = defaultDeadline;
  // Counted in whole minutes, so that two reads of a waiting task nearly always agree.
  const paused = Math.floor(Math.max(0, time.uptime - pausedAt) / MINUTE) * MINUTE;
  return Math.min(timeOfDay(at + paused, time), expiresAt ?? Number.POSITIVE_INFINITY);
}

/** True if a deadline that someone chose has passed. Only the sweeper judges a default one. */
export function isOverdue(task: Task, now: number): boolean {
  return !isFinished(task.status) && task.expiresAt !== null && task.expiresAt <= now;
}

const waitingForPerson: Status[] = ["awaiting_approval", "awaiting_input", "interrupted"];

function waitsForOthers({ status, held, openSubtasks, dependencies = [] }: Task): boolean {
  if (held || openSubtasks || waitingForPerson.includes(status)) return true;
  return dependencies.some(({ outcome }) => outcome === undefined);
}

/** Stops or restarts the default deadline's clock to match what the task now waits for. */
export function withDeadlineClock(task: Task, { uptime }: Time): Task {
  if (!task.defaultDeadline) return task;
  const { at, pausedAt } = task.defaultDeadline;
  if (waitsForOthers(task))
    return pausedAt === undefined ? { ...task, defaultDeadline: { at, pausedAt: uptime } } : task;
  if (pausedAt === undefined) return task;
  return { ...task, defaultDeadline: { at: at + Math.max(0, uptime - pausedAt) } };
}

/** Moves a running default deadline later by as much of its worker's pause as it does not yet allow for. */
export function withWorkerPause(task: Task, untilUptime: number, { uptime }: Time): Task {
  const { defaultDeadline, workerPausedUntil = 0 } = task;
  const added = untilUptime - Math.max(uptime, workerPausedUntil);
  if (isFinished(task.status) || !defaultDeadline || defaultDeadline.pausedAt !== undefined || added < SECOND)
    return task;
  return { ...task, defaultDeadline: { at: defaultDeadline.at + added }, workerPausedUntil: untilUptime };
}

/** Something that the server must do to a task once the uptime reaches `at`. */
export interface DueAction {
  action: "lapse" | "expire";
  at: number;
}

export function nextDueAction({ status, defaultDeadline, lease, held }: Task): DueAction | undefined {
  if (isFinished(status) || held) return undefined;
  const expiry = defaultDeadline?.pausedAt === undefined ? defaultDeadline?.at : undefined;
  if (lease?.until !== undefined && lease.until < (expiry ?? Number.POSITIVE_INFINITY))
    return { action: "lapse", at: lease.until };
  return expiry === undefined ? undefined : { action: "expire", at: expiry };
}

export function checkDeadline(expiresAt: number, after: number, now: number): void {
  const [earliest, latest] = [after, now + limits.longestDeadline];
  if (expiresAt > earliest && expiresAt <= latest) return;
  throw invalidArgument(
    "expires_at",
    `must be after ${new Date(earliest).toISOString()} and within 7 days from now ` +
      `(${new Date(latest).toISOString()}).`,
  );
}
