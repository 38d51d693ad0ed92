import type { PlanName } from "../../contract/plans.ts";
import type { Table } from "./table.ts";

export interface AccountTables {
  meta: { name: string; value: string };
  accounts: {
    id: string;
    email: string;
    plan: PlanName;
    operator: number;
    created_at: number;
    password_reset_at: number | null;
    /** The size of the files on its tasks, and of uploads to them that are under way. */
    file_bytes: number;
    /** When the account last moved to another plan. Retention counts from then at the earliest. */
    plan_changed_at: number | null;
    /** Set by a restore, until the owner releases the tasks that it held. */
    restored_at: number | null;
  };
  /** Kept apart from `accounts`, because nearly every commit rewrites it. */
  usage: { account_id: string; tasks: number; bytes: number; changes: number; activity: string };
  mailboxes: {
    id: string;
    account_id: string;
    label: string;
    permissions: string;
    created_at: number;
    last_sequence: number;
  };
  credentials: {
    id: string;
    mailbox_id: string;
    token_hash: string;
    name: string;
    created_at: number;
    last_used_at: number | null;
  };
  /** Two rows for each pairing, one each way. */
  peers: { mailbox_id: string; peer_id: string };
  /** One-time tokens. `subject` is the mailbox that made a peer invitation. */
  invitations: {
    token_hash: string;
    purpose: "setup" | "sign-up" | "peer";
    subject: string | null;
    expires_at: number;
  };
}

export const accountTables: Record<keyof AccountTables, Table> = {
  meta: { columns: "name text not null, value text not null", key: ["name"] },
  accounts: {
    columns: `id sorted_text not null, email text not null unique, plan text not null,
      operator integer not null, created_at bigint not null, password_reset_at bigint,
      file_bytes bigint not null, plan_changed_at bigint, restored_at bigint`,
    key: ["id"],
  },
  usage: {
    columns: `account_id sorted_text not null references accounts on delete cascade,
      tasks bigint not null, bytes bigint not null, changes bigint not null, activity text not null`,
    key: ["account_id"],
    narrow: true,
  },
  mailboxes: {
    columns: `id sorted_text not null, account_id sorted_text not null references accounts on delete cascade,
      label text not null, permissions text not null, created_at bigint not null,
      last_sequence bigint not null`,
    key: ["id"],
    indexes: [{ on: "account_id" }],
    narrow: true,
  },
  credentials: {
    columns: `id sorted_text not null, mailbox_id sorted_text not null references mailboxes on delete cascade,
      token_hash text not null unique, name text not null, created_at bigint not null, last_used_at bigint`,
    key: ["id"],
    indexes: [{ on: "mailbox_id" }],
  },
  peers: {
    columns: `mailbox_id sorted_text not null references mailboxes on delete cascade,
      peer_id sorted_text not null references mailboxes on delete cascade`,
    key: ["mailbox_id", "peer_id"],
    narrow: true,
  },
  invitations: {
    columns:
      "token_hash text not null, purpose text not null, subject sorted_text, expires_at bigint not null",
    key: ["token_hash"],
    indexes: [{ on: "expires_at" }],
  },
};
