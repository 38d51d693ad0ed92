import type { Status } from "../../contract/statuses.ts";
import { requestKeys, type Table } from "./table.ts";

export interface TaskTables {
  /** The record is the truth. The other columns copy what queries need from it. */
  tasks: {
    id: string;
    /** Null once a deletion has taken the task off that participant's list. */
    worker_id: string | null;
    requester_id: string | null;
    /** As in the record, but `awaiting_auth` for the one status that can show as two A2A states. */
    status: Status | "awaiting_auth";
    updated_at: number;
    /** The uptime at which its lease or its default deadline ends. */
    due_at: number | null;
    /** A keyed hash of the context id. */
    context: string | null;
    record: Uint8Array;
    /** The requester's account. Null once the task has been discarded. */
    account_id: string | null;
    /** The deadline that someone chose, while the task is unfinished. */
    expires_at: number | null;
    /** When retention begins, once the task has finished. */
    retained_from: number | null;
    /** 1 while it is held after a restore. */
    held: number | null;
  };
  /** Kept up with each commit, because A2A gives the size of every list. */
  queue_sizes: {
    worker_id: string;
    requester_id: string;
    status: TaskTables["tasks"]["status"];
    tasks: number;
  };
  /** A task's history. Revision 0 holds the request key of a deletion that made no revision. */
  events: {
    task_id: string;
    revision: number;
    request_key: string | null;
    fingerprint: string | null;
    facts: string;
    note: Uint8Array | null;
  };
  contents: { task_id: string; revision: number; content: Uint8Array };
  /** `task_id` is a dependent, a subtask, a follow-up or a retry of `source_id`. A link goes when `task_id` does. */
  links: { source_id: string; kind: "dependent" | "subtask" | "follow-up" | "retry"; task_id: string };
  /** Consequences that were too many for the batch that caused them. `progress` is JSON, and holds no content. */
  cascades: { account_id: string; id: string; progress: string };
}

export const taskTables: Record<keyof TaskTables, Table> = {
  tasks: {
    columns: `id sorted_text not null, worker_id sorted_text, requester_id sorted_text,
      status sorted_text not null, updated_at bigint not null, due_at bigint, context sorted_text,
      record bytea not null, account_id sorted_text, expires_at bigint, retained_from bigint, held integer`,
    key: ["id"],
    indexes: [
      { on: "worker_id, status, id" },
      { on: "requester_id, status, id" },
      { on: "worker_id, requester_id, status, updated_at, id" },
      { on: "due_at", where: "due_at is not null" },
      { on: "expires_at", where: "expires_at is not null" },
      { on: "account_id, retained_from", where: "retained_from is not null" },
      { on: "account_id, id", where: "held is not null" },
      { on: "context", where: "context is not null" },
    ],
    sealed: "record",
  },
  queue_sizes: {
    columns: `worker_id sorted_text not null, requester_id sorted_text not null, status sorted_text not null,
      tasks bigint not null`,
    key: ["worker_id", "requester_id", "status"],
    indexes: [{ on: "requester_id" }],
    narrow: true,
  },
  events: {
    columns: `task_id sorted_text not null, revision integer not null, request_key sorted_text,
      fingerprint text, facts text not null, note bytea`,
    key: ["task_id", "revision"],
    indexes: [requestKeys],
    narrow: true,
    sealed: "note",
  },
  contents: {
    columns: "task_id sorted_text not null, revision integer not null, content bytea not null",
    key: ["task_id", "revision"],
    sealed: "content",
  },
  links: {
    columns: "source_id sorted_text not null, kind sorted_text not null, task_id sorted_text not null",
    key: ["source_id", "kind", "task_id"],
    indexes: [{ on: "task_id" }],
    narrow: true,
  },
  cascades: {
    columns: "account_id sorted_text not null, id sorted_text not null, progress text not null",
    key: ["account_id", "id"],
  },
};
