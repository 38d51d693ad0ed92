import { invalidArgument } from "../contract/errors.ts";
import { limits, SECOND } from "../contract/limits.ts";
import { isFinished } from "../contract/statuses.ts";
import type { Task } from "./task.ts";

/** Something that the server must do to a task when its time comes. */
export interface Duty {
  action: "lapse" | "expire" | "erase";
  at: number;
}

export function nextDuty({ status, expiresAt, lease, deleted }: Task): Duty | undefined {
  if (isFinished(status)) {
    if (expiresAt === null && !deleted) return undefined;
    return { action: "erase", at: Math.max(expiresAt ?? 0, deleted?.at ?? 0) + limits.retention };
  }
  const deadline = expiresAt ?? Number.POSITIVE_INFINITY;
  if (lease?.until !== undefined && lease.until < deadline) return { action: "lapse", at: lease.until };
  return expiresAt === null ? undefined : { action: "expire", at: expiresAt };
}

export function isOverdue(task: Task, now: number): boolean {
  return !isFinished(task.status) && task.expiresAt !== null && task.expiresAt <= now;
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

/** Gives a lease back the time for which no server ran, since its worker could not renew it. */
export function excuseOutage(task: Task, outage: number, now: number): Task {
  if (task.lease?.until === undefined) return task;
  const { seconds, until } = task.lease;
  return { ...task, lease: { seconds, until: Math.min(until + outage, now + seconds * SECOND) } };
}
