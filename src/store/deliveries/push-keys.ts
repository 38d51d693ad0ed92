import type { Vault } from "../encryption/vault.ts";
import type { Connection } from "../engines/engine.ts";
import type { Store } from "../store.ts";

/** What identifies an account's alerts to browsers' push services (VAPID), in base64url. */
export interface PushKeys {
  publicKey: string;
  privateKey: string;
}

async function read({ db }: Connection, vault: Vault, accountId: string): Promise<PushKeys | undefined> {
  const row = await db
    .selectFrom("push_keys")
    .selectAll()
    .where("account_id", "=", accountId)
    .executeTakeFirst();
  return row && vault.tryOpen(["push_keys", accountId], row.key_pair);
}

/** An account's keys, which are made the first time and then never change. */
export async function pushKeys(store: Store, accountId: string, make: () => PushKeys): Promise<PushKeys> {
  const { vault } = store;
  return (
    (await read(store, vault, accountId)) ??
    store.write(async (transaction) => {
      const madeMeanwhile = await read(transaction, vault, accountId);
      if (madeMeanwhile) return madeMeanwhile;
      const keys = make();
      // A row that is there all the same is damaged.
      await transaction.db.deleteFrom("push_keys").where("account_id", "=", accountId).execute();
      await transaction.insert("push_keys", [
        { account_id: accountId, key_pair: vault.seal(["push_keys", accountId], keys) },
      ]);
      return keys;
    })
  );
}
