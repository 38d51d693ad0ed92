import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

export type StoredPasskey = Tables["passkey"];

export function passkeysOf({ db }: Connection, accountId: string): Promise<StoredPasskey[]> {
  return db.selectFrom("passkey").selectAll().where("userId", "=", accountId).orderBy("id").execute();
}

export async function isKnownPasskey({ db }: Connection, credentialId: string): Promise<boolean> {
  const rows = await db.selectFrom("passkey").select("id").where("credentialID", "=", credentialId).execute();
  return rows.length > 0;
}

export async function erasePasskey({ db }: Transaction, id: string): Promise<void> {
  await db.deleteFrom("passkey").where("id", "=", id).execute();
}

const selectRule = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom("passkey_rules").selectAll().where("account_id", "=", id),
);

export async function requiresPasskey(connection: Connection, accountId: string): Promise<boolean> {
  return (await selectRule(connection, { id: accountId })).length > 0;
}

export async function writeRule(
  { db, insert }: Transaction,
  account_id: string,
  required: boolean,
): Promise<void> {
  await db.deleteFrom("passkey_rules").where("account_id", "=", account_id).execute();
  if (required) await insert("passkey_rules", [{ account_id }]);
}

export async function addNonce(
  { db, insert }: Transaction,
  row: Tables["passkey_nonces"],
  now: number,
): Promise<void> {
  await db.deleteFrom("passkey_nonces").where("expires_at", "<=", now).execute();
  await insert("passkey_nonces", [row]);
}

export async function hasNonce(
  { db }: Connection,
  accountId: string,
  nonce: string,
  now: number,
): Promise<boolean> {
  const rows = await db
    .selectFrom("passkey_nonces")
    .select("nonce")
    .where("nonce", "=", nonce)
    .where("account_id", "=", accountId)
    .where("expires_at", ">", now)
    .execute();
  return rows.length > 0;
}

/** False if another request used it first. */
export async function useNonce({ db }: Transaction, nonce: string): Promise<boolean> {
  const used = await db.deleteFrom("passkey_nonces").where("nonce", "=", nonce).returning("nonce").execute();
  return used.length > 0;
}
