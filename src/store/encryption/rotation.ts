import { existsSync } from "node:fs";
import { StartError } from "../../contract/errors.ts";
import type { Transaction } from "../engines/engine.ts";
import { makeSelfContained } from "../engines/sqlite-file.ts";
import { withExclusiveAccess } from "../exclusive-access.ts";
import { databaseFile, type StoreOptions } from "../location.ts";
import type { TableName } from "../schema/index.ts";
import {
  keptAsItIs,
  type Layout,
  type Progress,
  placeOf,
  type Row,
  readPage,
  sealedTables,
  unseal,
  walk,
} from "../schema/pages.ts";
import {
  adoptNextKey,
  findKey,
  nextKeyFile,
  openKeyring,
  ownKeyFile,
  saveKeyring,
  suppliesKey,
  unlockKeyring,
  writeKeyFile,
} from "./keys.ts";
import { type DamagedRow, newKey, Vault } from "./vault.ts";

/** A sealed value names its key in one byte. */
const mostContentKeys = 256;

/**
 * Replaces the operator's key and the content key in one transaction, then seals every row anew. Earlier
 * content keys stay in the keyring, so the data is whole at every step, and a run that is cut short can
 * simply be repeated. `newKeyFile` is read if it exists, and made otherwise.
 */
export async function rotateKey(
  options: StoreOptions,
  newKeyFile: string | undefined,
  progress: Progress,
): Promise<{ rows: number; keyFile: string }> {
  if (suppliesKey(options) && !newKeyFile) {
    throw new StartError("You supply the key, so say where the new one goes: add --new-key-file FILE.");
  }
  return withExclusiveAccess(options, {
    name: "rotate its key",
    first: (transaction) => replaceKeys(transaction, options, newKeyFile),
    async rest(engine, vault) {
      if (!newKeyFile) adoptNextKey(options.data);
      const rows = await walk(engine, sealedTables, progress, (table, after) =>
        engine.write((transaction) => resealPage(transaction, vault, keptAsItIs(options), table, after)),
      );
      // Free pages and the journal still hold what the old keys sealed.
      if (!options.database) makeSelfContained(databaseFile(options.data), { vacuum: true });
      return { rows, keyFile: newKeyFile ?? ownKeyFile(options.data) };
    },
  });
}

async function replaceKeys(
  transaction: Transaction,
  options: StoreOptions,
  newKeyFile?: string,
): Promise<Vault> {
  const given = newKeyFile && existsSync(newKeyFile) && findKey({ data: options.data, keyFile: newKeyFile });
  if (given && given.key === findKey(options)?.key) {
    throw new StartError(`${newKeyFile} holds the key that is in use. Name another file.`);
  }
  // After a run that was cut short, the new key is already the one that opens the keyring.
  const keyring =
    (given && (await openKeyring(transaction, given.key))) || (await unlockKeyring(transaction, options));
  if (keyring.contentKeys.push(newKey()) > mostContentKeys) {
    throw new StartError(`A database's key can be rotated at most ${mostContentKeys - 1} times.`);
  }
  const key = given ? given.key : writeKeyFile(newKeyFile ?? nextKeyFile(options.data), newKey());
  await saveKeyring(transaction, keyring, key);
  return new Vault(keyring);
}

async function resealPage(
  transaction: Transaction,
  vault: Vault,
  onDamage: (damage: DamagedRow) => void,
  table: Layout<TableName>,
  after?: Row,
): Promise<Row[]> {
  const { name, key, sealed } = table;
  const page = await readPage(transaction, table, after);
  const resealed = page.flatMap((row): object[] => {
    const plain = unseal(vault, table, row, onDamage);
    if (!plain) return [];
    const ownKey = Object.fromEntries(key.map((column) => [column, row[column]]));
    return [{ ...ownKey, [sealed as string]: vault.sealBytes(placeOf(table, row), plain) }];
  });
  await transaction.update(name, resealed);
  return page;
}
