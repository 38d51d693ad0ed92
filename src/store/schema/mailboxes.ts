import type { Table } from "./table.ts";

export interface MailboxTables {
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
  /** A mailbox has a row once its owner has edited its A2A card. */
  cards: { mailbox_id: string; card: Uint8Array };
  /** The latest pause that a mailbox's worker reported. */
  pauses: { mailbox_id: string; pause: Uint8Array };
}

export const mailboxTables: Record<keyof MailboxTables, Table> = {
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
  cards: {
    columns: "mailbox_id sorted_text not null references mailboxes on delete cascade, card bytea not null",
    key: ["mailbox_id"],
    sealed: "card",
  },
  pauses: {
    columns: "mailbox_id sorted_text not null references mailboxes on delete cascade, pause bytea not null",
    key: ["mailbox_id"],
    sealed: "pause",
  },
};
