import type { Table } from "./table.ts";

export interface CardTables {
  /** A mailbox has a row once its owner has edited its A2A card. */
  cards: { mailbox_id: string; card: Uint8Array };
}

export const cardTables: Record<keyof CardTables, Table> = {
  cards: {
    columns: "mailbox_id sorted_text not null references mailboxes on delete cascade, card bytea not null",
    key: ["mailbox_id"],
    sealed: "card",
  },
};
