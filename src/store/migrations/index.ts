import { StartError } from "../../contract/errors.ts";
import type { DamagedRow, Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { readMeta, writeMeta } from "../meta.ts";
import { createTable } from "../schema/create.ts";
import { tables } from "../schema/index.ts";
import { schemaVersion } from "../schema/version.ts";
import { withoutForeignKeys } from "./foreign-keys.ts";
import { Migration } from "./migration.ts";
import { refuseOldWriters } from "./old-writers.ts";
import { toSchema2 } from "./to-2.ts";

/**
 * Each brings stored data from one schema version to the next, starting from version 1. A new database
 * is made straight from `schema/`, so a change there needs a step here. Never edit a released step.
 */
const steps = [toSchema2];

/** Undefined for a database that Intray has not used. */
export async function storedVersion(connection: Connection): Promise<number | undefined> {
  const findMeta =
    connection.engine === "sqlite"
      ? "select 1 from sqlite_schema where name = 'meta'"
      : "select 1 from pg_tables where tablename = 'meta' and schemaname = current_schema()";
  if ((await connection.query(findMeta, [])).rows.length === 0) return undefined;
  return Number(await readMeta(connection, "schema_version"));
}

/** Makes the tables if there are none, and otherwise checks that they are this version's. */
export async function ensureSchema(transaction: Transaction): Promise<void> {
  const version = await storedVersion(transaction);
  if (version === schemaVersion) return;
  if (version !== undefined) {
    throw new StartError(
      `This data was written by a newer Intray (schema ${version}; this one knows ${schemaVersion}). ` +
        "Upgrade Intray. Nothing was changed.",
    );
  }
  if (transaction.engine === "postgres") {
    await transaction.query('create domain sorted_text as text collate "C"', []);
  }
  for (const [name, table] of Object.entries(tables)) await createTable(transaction, name, table);
  await markAsCurrent(transaction);
}

/** Runs the steps that follow `version`. Gives the rows that they had to leave as they were. */
export async function migrate(
  transaction: Transaction,
  vault: Vault,
  version: number,
): Promise<DamagedRow[]> {
  const migration = new Migration(transaction, vault);
  await withoutForeignKeys(transaction, async () => {
    for (const step of steps.slice(version - 1)) await step(migration);
  });
  await markAsCurrent(transaction);
  return migration.damaged;
}

async function markAsCurrent(transaction: Transaction): Promise<void> {
  if (transaction.engine === "postgres") await refuseOldWriters(transaction);
  await writeMeta(transaction, "schema_version", String(schemaVersion));
}
