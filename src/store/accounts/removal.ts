import type { Account } from "../../contract/operations/accounts.ts";
import { unfinishedStatuses } from "../../contract/statuses.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { peersOfMailboxes } from "../mailboxes/mailboxes.ts";
import { statusColumns } from "../tasks/task-lists.ts";
import { touchAccount } from "./usage.ts";

/** Leaves an account no way to act, and others no way to send it anything. */
export async function shutOut(
  transaction: Transaction,
  { account_id: accountId, operator }: Account,
  mailboxes: string[],
): Promise<void> {
  const { db, oneOf } = transaction;
  const peers = await peersOfMailboxes(transaction, { ids: mailboxes });
  for (const id of new Set(peers.map(({ account_id }) => account_id))) touchAccount(transaction, id);
  await db.deleteFrom("user").where("id", "=", accountId).execute();
  await db.deleteFrom("credentials").where(oneOf("mailbox_id", mailboxes)).execute();
  await db.deleteFrom("invitations").where(oneOf("subject", mailboxes)).execute();
  // Whoever used one of these on the empty server would become its operator.
  if (operator) await db.deleteFrom("invitations").where("purpose", "=", "sign-up").execute();
  await db.deleteFrom("peers").where(oneOf("mailbox_id", mailboxes)).execute();
  await db.deleteFrom("peers").where(oneOf("peer_id", mailboxes)).execute();
}

export async function someTaskIds(
  { db, oneOf }: Connection,
  search: {
    side: "requester" | "worker";
    mailboxes: string[];
    unfinished: boolean;
    limit: number;
    except: string[];
  },
): Promise<string[]> {
  const statuses = statusColumns(search.unfinished ? { statuses: [...unfinishedStatuses] } : {});
  const rows = await db
    .selectFrom("tasks")
    .select("id")
    .where(oneOf(`${search.side}_id`, search.mailboxes))
    .where(oneOf("status", statuses))
    .where(({ not }) => not(oneOf("id", search.except)))
    .limit(search.limit)
    .execute();
  return rows.map(({ id }) => id);
}

/** Tasks that their own requester deleted. Only their sealed records say whose they were. */
export async function unlistedTaskIds({ db }: Connection): Promise<string[]> {
  const rows = await db.selectFrom("tasks").select("id").where("requester_id", "is", null).execute();
  return rows.map(({ id }) => id);
}

export async function someMessageIds(
  { db, oneOf }: Connection,
  mailboxes: string[],
  limit: number,
): Promise<string[]> {
  const rows = await db
    .selectFrom("messages")
    .select("id")
    .where(oneOf("mailbox_id", mailboxes))
    .limit(limit)
    .execute();
  return rows.map(({ id }) => id);
}

/** Foreign keys delete most of what is left. A queue that still holds others' finished tasks keeps its count. */
export async function eraseAccount(
  { db, oneOf }: Transaction,
  id: string,
  mailboxes: string[],
): Promise<void> {
  await db
    .deleteFrom("queue_sizes")
    .where("tasks", "=", 0)
    .where(({ or }) => or([oneOf("worker_id", mailboxes), oneOf("requester_id", mailboxes)]))
    .execute();
  await db.deleteFrom("accounts").where("id", "=", id).execute();
}
