import type { Selectable } from "kysely";
import { idPrefix } from "../../contract/ids.ts";
import type { Task, TaskEvent } from "../../core/task.ts";
import { damagedText, type Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";
import type { Store } from "../store.ts";
import { openEvent } from "../tasks/events.ts";
import { readTasks } from "../tasks/tasks.ts";

type MessageRow = Selectable<Tables["messages"]>;

/** What one agent wrote to another. */
export interface DirectMessage {
  senderId: string;
  text: string;
  replyTo: string | null;
  key: string;
}

/** News of one revision of a task. */
export interface Notification {
  task: Task;
  event: TaskEvent;
}

export interface StoredMessage<Body extends DirectMessage | Notification = DirectMessage | Notification> {
  id: string;
  mailboxId: string;
  sequence: number;
  body: Body;
}

export function messageRow(vault: Vault, { id, mailboxId, sequence, body }: StoredMessage): MessageRow {
  const [direct, notification] = "text" in body ? [body, undefined] : [undefined, body];
  return {
    mailbox_id: mailboxId,
    sequence,
    id,
    task_id: notification?.task.id ?? null,
    revision: notification?.event.revision ?? null,
    sender_id: direct?.senderId ?? null,
    reply_to: direct?.replyTo ?? null,
    request_key: direct?.key ?? null,
    text: direct ? vault.seal(["messages", mailboxId, sequence], direct.text) : null,
  };
}

function openDirectMessage(vault: Vault, row: MessageRow): StoredMessage<DirectMessage> {
  return withBody(row, {
    senderId: row.sender_id as string,
    text: vault.tryOpen(["messages", row.mailbox_id, row.sequence], row.text as Uint8Array) ?? damagedText,
    replyTo: row.reply_to,
    key: row.request_key as string,
  });
}

function withBody<Body extends DirectMessage | Notification>(
  row: MessageRow,
  body: Body,
): StoredMessage<Body> {
  return { id: row.id, mailboxId: row.mailbox_id, sequence: row.sequence, body };
}

const selectInbox = statement(({ db }, { id, after, limit }: { id: string; after: number; limit: number }) =>
  db
    .selectFrom("messages")
    .leftJoin("events", (join) =>
      join
        .onRef("events.task_id", "=", "messages.task_id")
        .onRef("events.revision", "=", "messages.revision"),
    )
    .selectAll("messages")
    .select(["facts", "note"])
    .where("mailbox_id", "=", id)
    .where("sequence", ">", after)
    .orderBy("sequence")
    .limit(limit),
);

/** The next messages, and the sequence that they reach. Those about an erased task are left out. */
export async function readInbox(
  store: Store,
  id: string,
  after: number,
  limit: number,
): Promise<{ messages: StoredMessage[]; reached?: number }> {
  const { vault } = store;
  const rows = await selectInbox(store, { id, after, limit });
  const taskIds = [...new Set(rows.flatMap(({ task_id }) => task_id ?? []))];
  const tasks = new Map(
    (taskIds.length > 0 ? await readTasks(store, vault, taskIds) : []).map((task) => [task.id, task]),
  );

  const messages = rows.flatMap((row): StoredMessage | never[] => {
    if (row.text) return openDirectMessage(vault, row);
    const { facts, note, revision } = row;
    const task = tasks.get(row.task_id as string);
    if (!task || !facts) return [];
    const event = openEvent(vault, { task_id: task.id, revision: revision as number, facts, note });
    return event ? withBody(row, { task, event }) : [];
  });
  return { messages, reached: rows.at(-1)?.sequence };
}

function selectDirectMessagesBy(column: "id" | "request_key") {
  const select = statement(({ db, oneOf }, { keys }: { keys: string[] }) =>
    db.selectFrom("messages").selectAll().where(oneOf(column, keys)).where("request_key", "is not", null),
  );
  return async (
    connection: Connection,
    vault: Vault,
    keys: string[],
  ): Promise<StoredMessage<DirectMessage>[]> =>
    (await select(connection, { keys })).map((row) => openDirectMessage(vault, row));
}

export const directMessagesById = selectDirectMessagesBy("id");
export const directMessagesByKey = selectDirectMessagesBy("request_key");

const selectOld = statement(({ db }, { before, limit }: { before: string; limit: number }) =>
  db.selectFrom("messages").select("id").where("id", "<", before).orderBy("id").limit(limit),
);

export async function oldMessageIds(
  connection: Connection,
  before: number,
  limit: number,
): Promise<string[]> {
  return (await selectOld(connection, { before: idPrefix(before), limit })).map(({ id }) => id);
}

export async function eraseMessages({ db, oneOf }: Transaction, ids: string[]): Promise<void> {
  await db.deleteFrom("messages").where(oneOf("id", ids)).execute();
}
