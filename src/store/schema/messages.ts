import { requestKeys, type Table } from "./table.ts";

export interface MessageTables {
  /** A notification has no text of its own: it points at the revision that it reports. */
  messages: {
    mailbox_id: string;
    sequence: number;
    id: string;
    task_id: string | null;
    revision: number | null;
    sender_id: string | null;
    reply_to: string | null;
    request_key: string | null;
    text: Uint8Array | null;
  };
}

export const messageTables: Record<keyof MessageTables, Table> = {
  messages: {
    columns: `mailbox_id sorted_text not null, sequence bigint not null, id sorted_text not null,
      task_id sorted_text, revision integer, sender_id sorted_text, reply_to sorted_text,
      request_key sorted_text, text bytea`,
    key: ["mailbox_id", "sequence"],
    indexes: [{ on: "id", unique: true }, requestKeys],
    narrow: true,
    sealed: "text",
  },
};
