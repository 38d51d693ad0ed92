import type { NewArtifact, Part } from "../contract/parts.ts";
import { type Action, type Role, type State, type Status, statusTable } from "../contract/statuses.ts";
import type { Approval, Check, Question, Signature, TaskError, Usage } from "../contract/task.ts";

/** Who is acting. An orchestrator is a mailbox that is using another queue of its own account. */
export type Actor =
  | { kind: "agent"; id: string; accountId: string; orchestrating?: true }
  | { kind: "person"; id: string }
  | { kind: "server"; id: null };

export const server: Actor = { kind: "server", id: null };

export interface Participant {
  id: string;
  accountId: string;
}

export interface TaskApproval {
  id: string;
  summary: string;
  status: Approval["status"];
  askedAt: number;
  /** The files that it covers. */
  fileIds?: string[];
  /** The task can be done without it. */
  optional?: true;
  /** On an optional one: the last approval before it that was not optional had been declined. */
  followsDecline?: true;
  note?: string;
  /** The revision that the decision made, and when. */
  decided?: { revision: number; at: number };
}

/** What callers attach to a task and get back. No rule reads it. */
export interface Details {
  contextId?: string;
  /** The id of the A2A message that made the task. */
  messageId?: string;
  workspaceId?: string;
  metadata?: Record<string, unknown>;
  ttlMs?: number | null;
  pollIntervalMs?: number;
  project?: string;
  merge?: true;
}

export interface AttachedFile {
  id: string;
  name: string;
  size: number;
  sha256: string;
  by: "requester" | "worker";
  /** The revision that attached it. */
  revision: number;
}

export interface Dependency {
  id: string;
  /** Set once it has completed: the revision whose content holds its result and files, or 0 if it left none. */
  outcome?: number;
  /** About how large that outcome is, at most. Schema 1 did not record it. */
  bytes?: number;
}

/** Where a subtask stands in its tree. */
export interface Lineage {
  parentId: string;
  rootId: string;
  depth: number;
  /** The root's requester. */
  begunBy: { id: string; label: string };
}

/** What a worker says of the work besides its status. Each part stays until a later report replaces it. */
export interface Report {
  branch?: string;
  commit?: string;
  check?: Check;
  usage?: Usage;
}

export interface Comment {
  text: string;
  role: "requester" | "owner";
  at: number;
}

/** A task's current state. Its big texts are not here but in `Content`, which is written once. */
export interface Task {
  id: string;
  requester: Participant;
  worker: Participant;
  status: Status;
  revision: number;
  attempt: number;
  maxAttempts: number;
  progress: number;
  title: string;
  note?: string;
  details: Details;
  createdAt: number;
  updatedAt: number;
  /** The deadline that someone chose, as a time of day. A finished task keeps here whichever deadline it had. */
  expiresAt: number | null;
  /** The deadline that nobody chose, as an uptime. Its clock stops while the task waits for others. */
  defaultDeadline?: { at: number; pausedAt?: number };
  /** The uptime up to which the default deadline already allows for its worker's pauses. */
  workerPausedUntil?: number;
  /** It was unfinished in a backup that has been restored, and its owner has yet to release it. */
  held?: true;

  approval?: TaskApproval;
  /** Set by the first request for approval. The title and request are fixed from then on. */
  frozen?: true;
  /** A person's latest decision. Unlike `approval`, it outlives the attempt. */
  lastDecision?: "approved" | "declined";
  question?: Question;
  /** The worker reported A2A's `auth-required`, with no approval attached. */
  authRequired?: true;

  /** The current attempt's lease. `until` is an uptime, and is unset while the lease's clock is stopped. */
  lease?: { seconds: number; until?: number };
  /** Set by the first lease. From then on a worker's write must name its attempt. */
  leased?: true;

  error?: TaskError;
  unconfirmed?: true;
  finishedBy?: string;
  editors?: string[];
  /** Each title that an edit replaced, with the revision that replaced it. */
  earlierTitles?: { title: string; until: number }[];
  deleted?: { at: number; by: string };

  files?: AttachedFile[];
  awaitsFiles?: number;
  /** The revision before the latest run of uploads, and who made them. */
  uploadsSince?: { revision: number; by: string };

  dependencies?: Dependency[];
  lineage?: Lineage;
  followUpTo?: string;
  retryOf?: string;
  /** The latest retry. It is bookkeeping, set after the task has finished. */
  retriedAs?: string;
  report?: Report;
  /** How many comments it has. Their text is content. */
  comments?: number;
  /** How many tasks point at this one. A root counts every subtask in its tree. */
  linked?: { dependents: number; subtasks: number };
  /** How many of its own subtasks are unfinished. */
  openSubtasks?: number;

  /** The latest revision that added content. */
  contentRevision: number;
  /** What the task counts for against the requester's storage quota. */
  bytes: number;
  artifactBytes: number;
}

/** The big texts that one revision added. */
export interface Content {
  input?: Part[];
  result?: Part;
  artifacts?: NewArtifact[];
  /** Repeated with a completion, for dependents, which may outlast the task. */
  files?: AttachedFile[];
  /** The same goes for where the work is. */
  work?: Pick<Details, "project"> & Pick<Report, "branch" | "commit">;
  comment?: Comment;
}

/** One entry in a task's history. */
export interface TaskEvent {
  revision: number;
  action: Action;
  role: Role;
  actorId: string | null;
  status: Status;
  progress: number;
  attempt: number;
  at: number;
  note?: string;
  authRequired?: true;
  approval?: { id: string; status: Approval["status"] };
  signature?: Signature;
}

/** What a command does to a task. Without an `event` it is bookkeeping, and nobody is told. */
export interface Change {
  before?: Task;
  task: Task;
  event?: TaskEvent;
  content?: Content;
}

export function stateOf({ status, authRequired }: Pick<Task, "status" | "authRequired">): State {
  return authRequired ? "auth-required" : statusTable[status].state;
}

export function titleAt({ title, earlierTitles }: Task, revision: number): string {
  return earlierTitles?.find(({ until }) => revision < until)?.title ?? title;
}
