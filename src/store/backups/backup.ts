import { constants, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { chmod, copyFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { sql } from "kysely";
import { StartError } from "../../contract/errors.ts";
import { sync } from "../../disk.ts";
import { faultInFile } from "../encryption/inspection.ts";
import {
  findKey,
  type KeySource,
  ownKeyFile,
  saveKeyring,
  suppliesKey,
  unlockKeyring,
  writeKeyFile,
} from "../encryption/keys.ts";
import { type Keyring, Vault } from "../encryption/vault.ts";
import { openSqlite } from "../engines/sqlite.ts";
import { makeSelfContained } from "../engines/sqlite-file.ts";
import { ensureSchema, storedVersion } from "../migrations/index.ts";
import { upgrade } from "../migrations/upgrade.ts";
import type { Progress } from "../schema/pages.ts";
import { databaseFile, openStore, type StoreOptions } from "../store.ts";
import { holdUnfinishedTasks } from "../tasks/holds.ts";
import { copyRows, fillUnused } from "./copy.ts";

function keyFileOf(backup: string): string {
  return `${backup}.key`;
}

/** A backup opens with the key that was saved beside it, or else with the destination's. */
function keySourceOf(backup: string, options: KeySource): KeySource {
  const { data, key, keyFile } = options;
  if (existsSync(keyFileOf(backup))) return { data, keyFile: keyFileOf(backup) };
  if (suppliesKey(options) || !existsSync(ownKeyFile(data))) return { data, key, keyFile };
  return { data, keyFile: ownKeyFile(data) };
}

async function inScratch<Result>(parent: string, work: (folder: string) => Promise<Result>): Promise<Result> {
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const folder = mkdtempSync(join(parent, "intray-partial-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/**
 * Writes a SQLite file, from either engine, that appears only once it is whole. If Intray made the key,
 * the operator may have no other copy of it, so it is saved too: in a file of its own, to be kept apart.
 */
export async function backUp(
  options: StoreOptions,
  file: string,
  progress: Progress,
): Promise<{ rows: number; keyFile?: string }> {
  const taken = [file, keyFileOf(file)].find((path) => existsSync(path));
  if (taken) throw new StartError(`${taken} exists already. Name a new file for the backup.`);
  const store = await openStore(options);
  await store.close();
  const ownKey = suppliesKey(options) ? undefined : findKey(options)?.key;

  return inScratch(dirname(file), async (folder) => {
    const backup = openSqlite(databaseFile(folder), "upkeep");
    let rows: number;
    try {
      await backup.write(async (transaction) => {
        await ensureSchema(transaction);
        await transaction.db.deleteFrom("meta").execute();
      });
      rows = await copyRows(
        options,
        store.vault,
        (name, page) => backup.write(({ insert }) => insert(name, page)),
        progress,
      );
      // A key that was rotated meanwhile must not leave a backup that its key file does not open.
      await backup.write((transaction) =>
        unlockKeyring(transaction, ownKey ? { data: folder, key: ownKey } : options),
      );
    } finally {
      await backup.close();
    }
    makeSelfContained(databaseFile(folder));
    if (ownKey) writeKeyFile(keyFileOf(file), ownKey);
    renameSync(databaseFile(folder), file);
    sync(dirname(file));
    return { rows, keyFile: ownKey && keyFileOf(file) };
  });
}

/** All or nothing, into a folder or a database without accounts. The backup itself is only read. */
export async function restore(options: StoreOptions, file: string, progress: Progress): Promise<number> {
  if (!existsSync(file)) throw new StartError(`${file} does not exist. Name a file that backup wrote.`);
  const source = keySourceOf(file, options);
  const backupKey = findKey(source);
  if (!backupKey) {
    throw new StartError(
      `The backup is encrypted, and its key is missing. Put ${keyFileOf(file)} back, or set INTRAY_KEY or INTRAY_KEY_FILE.`,
    );
  }

  return inScratch(options.database ? tmpdir() : options.data, async (data) => {
    await copyFile(file, databaseFile(data), constants.COPYFILE_FICLONE);
    await chmod(databaseFile(data), 0o600);
    const keyring = await prepareCopy({ ...source, data }, file);
    const job = {
      name: "restore into it",
      advice: "Restore into a new folder or database, or move the old one aside.",
    };
    return fillUnused(options, job, async (transaction) => {
      const copy = { data, notify: options.notify };
      const vault = new Vault(keyring);
      const rows = await copyRows(copy, vault, transaction.insert, progress);
      // Readers hold cursors past the backup's last message. New messages must be numbered above them all.
      await transaction.db
        .updateTable("mailboxes")
        .set({ last_sequence: Date.now() })
        .where(sql<boolean>`last_sequence < ${Date.now()}`)
        .execute();
      await holdUnfinishedTasks(transaction, vault, Date.now());
      // A key that is here already may protect other data, so the backup takes it on rather than replace it.
      const key = findKey(options)?.key ?? writeKeyFile(ownKeyFile(options.data), backupKey.key);
      await saveKeyring(transaction, keyring, key);
      return rows;
    });
  });
}

/** Checks a copy of a backup, brings it to this version's schema, and gives its keyring. */
async function prepareCopy(copy: StoreOptions, name: string): Promise<Keyring> {
  try {
    const engine = openSqlite(databaseFile(copy.data), "upkeep");
    try {
      if ((await storedVersion(engine)) === undefined) throw new Error("it holds no Intray data");
      if (await faultInFile(engine)) throw new Error("it is damaged");
      await upgrade(engine, copy, { keepCopy: false });
      return await engine.write(async (transaction) => {
        await ensureSchema(transaction);
        return unlockKeyring(transaction, copy);
      });
    } finally {
      await engine.close();
    }
  } catch (error) {
    if (error instanceof StartError) throw error;
    throw new StartError(`${name} is not a whole Intray backup: ${(error as Error).message}.`);
  }
}
