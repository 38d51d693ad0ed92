import type { Table } from "./table.ts";

export interface FileTables {
  /** A file's name and hash are in its task's sealed record. */
  files: {
    id: string;
    task_id: string;
    /** The account whose quota it counts against. */
    account_id: string;
    size: number;
    /** The uptime at which to delete it: set while it is being uploaded, and again once no task holds it. */
    discard_at: number | null;
  };
  /** The other tasks that hold a file, because they are retries. One takes it over when its own task is erased. */
  file_shares: { file_id: string; task_id: string };
  file_chunks: { file_id: string; position: number; bytes: Uint8Array };
}

export const fileTables: Record<keyof FileTables, Table> = {
  files: {
    columns: `id sorted_text not null, task_id sorted_text not null,
      account_id sorted_text not null references accounts on delete cascade,
      size bigint not null, discard_at bigint`,
    key: ["id"],
    indexes: [{ on: "task_id" }, { on: "discard_at", where: "discard_at is not null" }],
    narrow: true,
  },
  file_shares: {
    columns: "file_id sorted_text not null references files on delete cascade, task_id sorted_text not null",
    key: ["file_id", "task_id"],
    indexes: [{ on: "task_id" }],
  },
  file_chunks: {
    columns: `file_id sorted_text not null references files on delete cascade, position integer not null,
      bytes bytea not null`,
    key: ["file_id", "position"],
    sealed: "bytes",
  },
};
