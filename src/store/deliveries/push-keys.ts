import type { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";

/** What identifies an account's alerts to browsers' push services (VAPID), in base64url. */
export interface PushKeys {
  publicKey: string;
  privateKey: string;
}

/** Undefined if the account has none yet, or they are damaged. */
export async function readPushKeys(
  { db }: Connection,
  vault: Vault,
  accountId: string,
): Promise<PushKeys | undefined> {
  const row = await db
    .selectFrom("push_keys")
    .selectAll()
    .where("account_id", "=", accountId)
    .executeTakeFirst();
  return row && vault.tryOpen(["push_keys", accountId], row.key_pair);
}

export async function writePushKeys(
  { db }: Transaction,
  vault: Vault,
  accountId: string,
  keys: PushKeys,
): Promise<void> {
  const key_pair = vault.seal(["push_keys", accountId], keys);
  await db
    .insertInto("push_keys")
    .values({ account_id: accountId, key_pair })
    .onConflict((conflict) => conflict.column("account_id").doUpdateSet({ key_pair }))
    .execute();
}
