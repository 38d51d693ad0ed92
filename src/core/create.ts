import { limits } from "../contract/limits.ts";
import type { Part } from "../contract/parts.ts";
import { isReady, type Relatives, tie } from "./chains.ts";
import type { Situation } from "./commands.ts";
import { checkDeadline, withDeadlineClock } from "./deadlines.ts";
import { checkRoomForTask, weigh } from "./quotas.ts";
import type { AttachedFile, Change, Details, Participant, Task } from "./task.ts";

export interface Draft {
  title: string;
  input: Part[];
  /** Null for no deadline; unset for the default one. */
  expiresAt?: number | null;
  maxAttempts?: number;
  note?: string;
  startWorking?: boolean;
  awaitsFiles?: number;
  details?: Details;
  /** For a retry: the task that it repeats, and the files that it takes over. */
  retry?: { of: string; followUpTo?: string; files: AttachedFile[] };
}

export interface Address {
  id: string;
  requester: Participant;
  worker: Participant;
  /** The tasks that the new one is tied to. */
  relatives?: Relatives;
}

export function create(
  { id, requester, worker, relatives }: Address,
  draft: Draft,
  situation: Situation,
): Change {
  const { actor, now, uptime } = situation;
  if (typeof draft.expiresAt === "number") checkDeadline(draft.expiresAt, now, now);
  const bytes = weigh(draft);
  checkRoomForTask(bytes, situation);

  const task: Task = {
    id,
    requester: { id: requester.id, accountId: requester.accountId },
    worker: { id: worker.id, accountId: worker.accountId },
    status: draft.startWorking ? "working" : "submitted",
    revision: 1,
    attempt: 1,
    maxAttempts: draft.maxAttempts ?? 1,
    progress: 0,
    title: draft.title,
    note: draft.note,
    details: draft.details ?? {},
    createdAt: now,
    updatedAt: now,
    expiresAt: draft.expiresAt ?? null,
    defaultDeadline: draft.expiresAt === undefined ? { at: uptime + limits.defaultDeadline } : undefined,
    contentRevision: 1,
    bytes,
    artifactBytes: 0,
    awaitsFiles: draft.awaitsFiles || undefined,
    retryOf: draft.retry?.of,
    followUpTo: draft.retry?.followUpTo,
    files: draft.retry?.files.length ? draft.retry.files : undefined,
  };
  if (relatives) tie(task, relatives);
  if (!isReady(task)) task.status = "blocked";
  return {
    task: withDeadlineClock(task, situation),
    content: { input: draft.input },
    event: {
      revision: 1,
      action: "create",
      role: actor.kind === "person" ? "owner" : "requester",
      actorId: actor.id,
      status: task.status,
      progress: 0,
      attempt: 1,
      at: now,
      note: draft.note,
    },
  };
}
