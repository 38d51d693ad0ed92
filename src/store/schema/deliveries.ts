import type { Table } from "./table.ts";

export interface DeliveryTables {
  /** Somewhere that news is posted: a webhook, a browser or an ntfy topic. */
  subscriptions: {
    id: string;
    /** Names the format of its posts. */
    kind: string;
    /** The id of what it follows: a mailbox, a task or an account. */
    topic: string;
    account_id: string;
    /** Null, as is the credential, for a person's alerts. */
    mailbox_id: string | null;
    credential_id: string | null;
    settings: Uint8Array;
    created_at: number;
    expires_at: number | null;
    /** When a server should next take it up, which under a lease is when that ends. Null with nothing to send. */
    due_at: number | null;
    /** Only the holder of this token posts, which keeps posts single and in order across servers. */
    lease: string | null;
    /** Failed tries in a row. Above 0, it is pausing before the next. */
    failures: number;
    failing_since: number | null;
    error: string | null;
    accepted_at: number | null;
  };
  /** What is still to be posted. It points at a message or a revision, and holds no text. */
  deliveries: {
    subscription_id: string;
    /** A message's sequence, a task's revision, or the time for an alert. */
    position: number;
    id: string;
    task_id: string | null;
    revision: number | null;
    /** Which alert it is. */
    alert: string | null;
    /** 1 if the task's history shows it. */
    in_history: number;
    not_before: number;
    attempts: number;
  };
  /** How the deliveries that a task's history shows ended. One without an error was accepted. */
  delivery_outcomes: {
    task_id: string;
    revision: number;
    subscription_id: string;
    attempts: number;
    error: string | null;
  };
  push_keys: { account_id: string; key_pair: Uint8Array };
}

const account = "account_id sorted_text not null references accounts on delete cascade";

export const deliveryTables: Record<keyof DeliveryTables, Table> = {
  subscriptions: {
    columns: `id sorted_text not null, kind text not null, topic sorted_text not null, ${account},
      mailbox_id sorted_text references mailboxes on delete cascade,
      credential_id sorted_text references credentials on delete cascade, settings bytea not null,
      created_at bigint not null, expires_at bigint, due_at bigint, lease text, failures integer not null,
      failing_since bigint, error text, accepted_at bigint`,
    key: ["id"],
    indexes: [
      { on: "topic" },
      { on: "credential_id" },
      { on: "due_at", where: "due_at is not null" },
      { on: "expires_at", where: "expires_at is not null" },
    ],
    sealed: "settings",
  },
  deliveries: {
    columns: `subscription_id sorted_text not null references subscriptions on delete cascade,
      position bigint not null, id sorted_text not null, task_id sorted_text, revision integer, alert text,
      in_history integer not null, not_before bigint not null, attempts integer not null`,
    key: ["subscription_id", "position", "id"],
    indexes: [{ on: "task_id, revision", where: "task_id is not null" }],
    narrow: true,
  },
  delivery_outcomes: {
    columns: `task_id sorted_text not null, revision integer not null, subscription_id sorted_text not null,
      attempts integer not null, error text`,
    key: ["task_id", "revision", "subscription_id"],
    narrow: true,
  },
  push_keys: { columns: `${account}, key_pair bytea not null`, key: ["account_id"], sealed: "key_pair" },
};
