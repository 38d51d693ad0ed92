import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

export type StoredCredential = Tables["credentials"];

function selectHolder(column: "token_hash" | "credentials.id") {
  return statement(({ db }, { value }: { value: string }) =>
    db
      .selectFrom("credentials")
      .innerJoin("mailboxes", "mailboxes.id", "mailbox_id")
      .innerJoin("accounts", "accounts.id", "account_id")
      .select(["credentials.id", "credentials.created_at", "last_used_at"])
      .select(["mailbox_id", "account_id", "label", "permissions", "plan"])
      .where(column, "=", value),
  );
}

export const holderOfToken = selectHolder("token_hash");
export const holderOfCredential = selectHolder("credentials.id");

/** A credential, with the mailbox and the account that it stands for. */
export type CredentialHolder = Awaited<ReturnType<typeof holderOfToken>>[number];

export function credentialsOfMailboxes(
  { db, oneOf }: Connection,
  ids: string[],
): Promise<StoredCredential[]> {
  return db.selectFrom("credentials").selectAll().where(oneOf("mailbox_id", ids)).orderBy("id").execute();
}

export function insertCredential({ insert }: Transaction, credential: StoredCredential): Promise<void> {
  return insert("credentials", [credential]);
}

export function recordUse({ update }: Transaction, id: string, now: number): Promise<void> {
  return update("credentials", [{ id, last_used_at: now }]);
}

export async function eraseCredential({ db }: Transaction, mailboxId: string, id: string): Promise<void> {
  await db.deleteFrom("credentials").where("mailbox_id", "=", mailboxId).where("id", "=", id).execute();
}
