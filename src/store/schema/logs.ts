import type { Table } from "./table.ts";

export interface LogTables {
  logs: {
    task_id: string;
    /** The worker's account, whose file storage the log counts against. */
    account_id: string;
    last_sequence: number;
    bytes: number;
    /** The last sequence of the start that is never trimmed, and that start's size. */
    start_sequence: number;
    start_bytes: number;
    /** The latest line, for lists. */
    line: Uint8Array;
  };
  /** The entries of one append. `sequence` is that of the last. */
  log_chunks: {
    task_id: string;
    sequence: number;
    count: number;
    bytes: number;
    request_key: string;
    fingerprint: string;
    entries: Uint8Array;
  };
}

export const logTables: Record<keyof LogTables, Table> = {
  logs: {
    columns: `task_id sorted_text not null, account_id sorted_text not null references accounts on delete cascade,
      last_sequence bigint not null, bytes bigint not null, start_sequence bigint not null,
      start_bytes bigint not null, line bytea not null`,
    key: ["task_id"],
    indexes: [{ on: "account_id" }],
    sealed: "line",
  },
  log_chunks: {
    columns: `task_id sorted_text not null references logs on delete cascade, sequence bigint not null,
      count integer not null, bytes integer not null, request_key sorted_text not null, fingerprint text not null,
      entries bytea not null`,
    key: ["task_id", "sequence"],
    indexes: [{ on: "task_id, request_key", unique: true }],
    sealed: "entries",
  },
};
