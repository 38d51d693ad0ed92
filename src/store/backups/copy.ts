import { StartError } from "../../contract/errors.ts";
import { unlockKeyring } from "../encryption/keys.ts";
import { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { withExclusiveAccess } from "../exclusive-access.ts";
import type { StoreOptions } from "../location.ts";
import { storedVersion } from "../migrations/index.ts";
import type { Tables } from "../schema/index.ts";
import { everyTable, keptAsItIs, type Progress, readPage, unseal, walk } from "../schema/pages.ts";
import { withSnapshot } from "./snapshot.ts";

/**
 * Copies every row as it was at one instant, and gives their number. One that does not decrypt is copied
 * as it is, and `from.notify` hears of it.
 */
export function copyRows(
  from: StoreOptions,
  vault: Vault,
  insert: Transaction["insert"],
  progress: Progress,
): Promise<number> {
  return withSnapshot(from, (snapshot) =>
    walk(snapshot, everyTable, progress, async (table, after) => {
      const page = await readPage(snapshot, table, after);
      for (const row of page) unseal(vault, table, row, keptAsItIs(from));
      await insert(table.name, page as unknown as Tables[typeof table.name][]);
      return page;
    }),
  );
}

/**
 * Empties a database and fills it, in one transaction. A database that a server merely started on holds
 * nothing of value. One with an account is never replaced, and `advice` says what to do instead.
 */
export function fillUnused<Result>(
  options: StoreOptions,
  { name, advice }: { name: string; advice: string },
  fill: (transaction: Transaction) => Promise<Result>,
): Promise<Result> {
  async function check(connection: Connection): Promise<void> {
    if (!(await storedVersion(connection))) return;
    if (await connection.db.selectFrom("accounts").select("id").limit(1).executeTakeFirst()) {
      throw new StartError(`The destination already holds accounts, and nothing was changed. ${advice}`);
    }
  }
  async function first(transaction: Transaction): Promise<Result> {
    await check(transaction);
    for (const table of everyTable.toReversed()) await transaction.db.deleteFrom(table.name).execute();
    return fill(transaction);
  }
  return withExclusiveAccess(options, { name, check, first });
}

/** All or nothing. A server on the source would acknowledge writes that the copy lacks, so none may run. */
export function copyData(from: StoreOptions, database: string, progress: Progress): Promise<number> {
  return withExclusiveAccess(from, {
    name: "copy its data",
    first: (transaction) => unlockKeyring(transaction, from),
    rest: (_, keyring) =>
      fillUnused(
        { ...from, database },
        { name: "copy into it", advice: "Copy into a new database." },
        ({ insert }) => copyRows(from, new Vault(keyring), insert, progress),
      ),
  });
}
