import { StartError, type Transaction } from "../engine.ts";
import { unlockKeyring } from "../keys.ts";
import type { Tables } from "../schema/index.ts";
import type { StoreOptions } from "../store.ts";
import { Vault } from "../vault.ts";
import { withoutServers } from "./alone.ts";
import { type Progress, readPage, tableNames, unseal, walk } from "./pages.ts";
import { withSnapshot } from "./snapshot.ts";

/** Copies every row as it was at one instant, and checks that each still decrypts. Gives their number. */
export function copyRows(
  from: StoreOptions,
  vault: Vault,
  insert: Transaction["insert"],
  progress: Progress,
): Promise<number> {
  return withSnapshot(from, (snapshot) =>
    walk(snapshot, tableNames, progress, async (name, after) => {
      const page = await readPage(snapshot, name, after);
      for (const row of page) unseal(vault, name, row);
      await insert(name, page as unknown as Tables[typeof name][]);
      return page;
    }),
  );
}

/** A database that a server merely started on holds nothing of value. One with an account is never replaced. */
export async function clearIfUnused({ db }: Transaction, advice: string): Promise<void> {
  if (await db.selectFrom("accounts").select("id").limit(1).executeTakeFirst()) {
    throw new StartError(`The destination already holds accounts, and nothing was changed. ${advice}`);
  }
  for (const name of tableNames.toReversed()) await db.deleteFrom(name).execute();
}

/** All or nothing. A server on the source would acknowledge writes that the copy lacks, so none may run. */
export function copyData(from: StoreOptions, database: string, progress: Progress): Promise<number> {
  return withoutServers(
    from,
    "copy its data",
    (transaction) => unlockKeyring(transaction, from),
    (_, keyring) =>
      withoutServers({ ...from, database }, "copy into it", async (transaction) => {
        await clearIfUnused(transaction, "Copy into a new database.");
        return copyRows(from, new Vault(keyring), transaction.insert, progress);
      }),
  );
}
