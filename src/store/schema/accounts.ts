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
    /** When the account last moved to another plan. Retention counts from then at the earliest. */
    plan_changed_at: number | null;
    /** Set by a restore, until the owner releases the tasks that it held. */
    restored_at: number | null;
  };
  /** Kept apart from `accounts`, because nearly every commit rewrites it. */
  usage: {
    account_id: string;
    tasks: number;
    bytes: number;
    changes: number;
    activity: string;
    /** The size of the files on its tasks, and of uploads to them that are under way. */
    file_bytes: number;
  };
  /** What one mailbox reported that its work cost in one day. A figure that it never reported is null. */
  costs: {
    account_id: string;
    day: number;
    mailbox_id: string;
    input_tokens: number | null;
    output_tokens: number | null;
    cost_microdollars: number | null;
  };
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
      plan_changed_at bigint, restored_at bigint`,
    key: ["id"],
  },
  usage: {
    columns: `account_id sorted_text not null references accounts on delete cascade,
      tasks bigint not null, bytes bigint not null, changes bigint not null, activity text not null,
      file_bytes bigint not null default 0`,
    key: ["account_id"],
    narrow: true,
  },
  costs: {
    columns: `account_id sorted_text not null references accounts on delete cascade, day integer not null,
      mailbox_id sorted_text not null, input_tokens bigint, output_tokens bigint, cost_microdollars bigint`,
    key: ["account_id", "day", "mailbox_id"],
  },
  invitations: {
    columns:
      "token_hash text not null, purpose text not null, subject sorted_text, expires_at bigint not null",
    key: ["token_hash"],
    indexes: [{ on: "expires_at" }],
  },
};
