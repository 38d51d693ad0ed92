import type { Permission } from "../../contract/statuses.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";

export interface StoredMailbox {
  id: string;
  accountId: string;
  label: string;
  permissions: Permission[];
  createdAt: number;
  /** The sequence number of its newest message. */
  lastSequence: number;
}

function selectBy(column: "id" | "account_id") {
  const select = statement(({ db, oneOf }, { ids }: { ids: string[] }) =>
    db.selectFrom("mailboxes").selectAll().where(oneOf(column, ids)).orderBy("id"),
  );
  return async (connection: Connection, ids: string[]): Promise<StoredMailbox[]> =>
    (await select(connection, { ids })).map((row) => ({
      id: row.id,
      accountId: row.account_id,
      label: row.label,
      permissions: JSON.parse(row.permissions),
      createdAt: row.created_at,
      lastSequence: row.last_sequence,
    }));
}

export const readMailboxes = selectBy("id");
export const mailboxesOfAccounts = selectBy("account_id");

const selectIds = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom("mailboxes").select("id").where("account_id", "=", id),
);

export async function mailboxIdsOf(connection: Connection, accountId: string): Promise<string[]> {
  return (await selectIds(connection, { id: accountId })).map(({ id }) => id);
}

function permissionsColumn(permissions: Permission[]): string {
  return JSON.stringify([...new Set(permissions)]);
}

export function insertMailbox(
  { insert }: Transaction,
  mailbox: Omit<StoredMailbox, "lastSequence">,
): Promise<void> {
  const { id, accountId, label, permissions, createdAt } = mailbox;
  return insert("mailboxes", [
    {
      id,
      account_id: accountId,
      label,
      permissions: permissionsColumn(permissions),
      created_at: createdAt,
      last_sequence: 0,
    },
  ]);
}

export function updateMailbox(
  { update }: Transaction,
  { id, label, permissions }: Pick<StoredMailbox, "id" | "label" | "permissions">,
): Promise<void> {
  return update("mailboxes", [{ id, label, permissions: permissionsColumn(permissions) }]);
}

export const peersOfMailboxes = statement(({ db, oneOf }, { ids }: { ids: string[] }) =>
  db
    .selectFrom("peers")
    .innerJoin("mailboxes", "id", "peer_id")
    .select(["mailbox_id", "id", "label", "account_id"])
    .where(oneOf("mailbox_id", ids))
    .orderBy("id"),
);

export function pairingKey(mailboxId: string, peerId: string): string {
  return mailboxId + peerId;
}

const selectPairings = statement(({ db, oneOf }, { ids, peers }: { ids: string[]; peers: string[] }) =>
  db.selectFrom("peers").selectAll().where(oneOf("mailbox_id", ids)).where(oneOf("peer_id", peers)),
);

export async function readPairings(connection: Connection, keys: string[]): Promise<[string, true][]> {
  const distinct = (half: (key: string) => string): string[] => [...new Set(keys.map(half))];
  const rows = await selectPairings(connection, {
    ids: distinct((key) => key.slice(0, 32)),
    peers: distinct((key) => key.slice(32)),
  });
  return rows.map(({ mailbox_id, peer_id }) => [pairingKey(mailbox_id, peer_id), true]);
}

export async function insertPairing({ db }: Transaction, one: string, other: string): Promise<void> {
  await db
    .insertInto("peers")
    .values([
      { mailbox_id: one, peer_id: other },
      { mailbox_id: other, peer_id: one },
    ])
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** False if they were not paired. */
export async function erasePairing({ db }: Transaction, one: string, other: string): Promise<boolean> {
  const both = [one, other];
  const { numDeletedRows } = await db
    .deleteFrom("peers")
    .where("mailbox_id", "in", both)
    .where("peer_id", "in", both)
    .executeTakeFirstOrThrow();
  return numDeletedRows > 0;
}
