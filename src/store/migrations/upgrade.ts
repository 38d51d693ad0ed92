import { rmSync } from "node:fs";
import { StartError } from "../../contract/errors.ts";
import { unlockKeyring } from "../encryption/keys.ts";
import { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { countOlderProcesses } from "../engines/postgres-locks.ts";
import { copyFile } from "../engines/sqlite-file.ts";
import { copyBeforeUpgrade, databaseFile, FolderInUse, openEngine, type StoreOptions } from "../location.ts";
import { schemaVersion } from "../schema/version.ts";
import { migrate, storedVersion } from "./index.ts";

/**
 * Brings the data that `opened` is connected to up to this version's schema, if it is behind. That takes one
 * transaction, on an engine of its own. `options.exclusive` says that the caller holds the folder's lock.
 */
export async function upgrade(
  opened: Connection,
  options: StoreOptions,
  { keepCopy = true } = {},
): Promise<void> {
  if (!(await outdatedVersion(opened))) return;
  // An older server that has frozen could hold the write lock for ever, so look before waiting for that.
  await refuseBesideOlder(opened);
  const engine = await openEngine({ ...options, exclusive: !options.exclusive }, "migration").catch(
    (error) => {
      throw error instanceof FolderInUse ? olderIsRunning() : error;
    },
  );
  const news = await engine
    .write((transaction) => upgradeIn(transaction, options, keepCopy))
    .catch(async (error: Error) => {
      if (error instanceof StartError) throw error;
      // The copy of an unchanged database is of no use, and may be what has filled the disk.
      const version = opened.engine === "sqlite" && (await outdatedVersion(opened));
      if (version) rmSync(copyBeforeUpgrade(options.data, version), { force: true });
      const { message } = error.cause instanceof Error ? error.cause : error;
      throw new StartError(`Could not upgrade the data, which is as it was: ${message}`, { cause: error });
    })
    .finally(engine.close);
  for (const message of news) options.notify?.(message);
}

/** Gives what the operator should be told once the transaction has committed. */
async function upgradeIn(
  transaction: Transaction,
  options: StoreOptions,
  keepCopy: boolean,
): Promise<string[]> {
  // Servers that start together take turns here, and only the first finds work to do.
  const version = await outdatedVersion(transaction);
  if (!version) return [];
  await refuseBesideOlder(transaction);
  const vault = new Vault(await unlockKeyring(transaction, options));
  options.notify?.(
    `Upgrading the data from schema ${version} to ${schemaVersion}. Large data takes a while.`,
  );
  const copy = keepCopy && transaction.engine === "sqlite" && saveCopy(options.data, version);
  const damaged = await migrate(transaction, vault, version);
  return [
    "Upgraded the data." +
      (copy ? ` The database as it was is in ${copy}. Delete that once you are sure that all is well.` : ""),
    ...damaged.map(({ message }) => `${message} It was kept as it is.`),
  ];
}

async function outdatedVersion(connection: Connection): Promise<number | undefined> {
  const version = await storedVersion(connection);
  return version && version < schemaVersion ? version : undefined;
}

/** On SQLite the folder's lock does this job. */
async function refuseBesideOlder(connection: Connection): Promise<void> {
  if (connection.engine === "sqlite") return;
  if ((await countOlderProcesses(connection, schemaVersion)) > 0) throw olderIsRunning();
}

function olderIsRunning(): StartError {
  return new StartError(
    "This data must be upgraded first, and an older Intray is still using it. " +
      "Stop every older server, then try again. Nothing was changed.",
  );
}

function saveCopy(data: string, version: number): string {
  const copy = copyBeforeUpgrade(data, version);
  try {
    // One from an attempt that was killed takes up the room that this one needs.
    rmSync(copy, { force: true });
    copyFile(databaseFile(data), copy);
    return copy;
  } catch (error) {
    throw new StartError(
      `Could not save a copy of the database before upgrading it: ${(error as Error).message}. ` +
        `${data} needs room for a second copy of it. Nothing was changed.`,
    );
  }
}
