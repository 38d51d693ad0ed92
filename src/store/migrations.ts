import { type Connection, StartError, type Transaction } from "./engine.ts";
import { quoted } from "./engines/connection.ts";
import { readMeta, writeMeta } from "./meta.ts";
import { tables } from "./schema/index.ts";

/**
 * Each brings stored data from one schema version to the next, starting from version 1. A new database
 * is made straight from `schema/`, so a change there needs a step here. Never edit a released step.
 */
const migrations: ((transaction: Transaction) => Promise<void>)[] = [];

export const schemaVersion = migrations.length + 1;

/** Undefined for a database that Intray has not used. */
export async function storedVersion(connection: Connection): Promise<number | undefined> {
  const findMeta =
    connection.engine === "sqlite"
      ? "select 1 from sqlite_schema where name = 'meta'"
      : "select 1 from pg_tables where tablename = 'meta' and schemaname = current_schema()";
  if ((await connection.query(findMeta, [])).rows.length === 0) return undefined;
  return Number(await readMeta(connection, "schema_version"));
}

/** Runs under the write lock, so servers that start together take turns. */
export async function migrate(transaction: Transaction): Promise<void> {
  const version = await storedVersion(transaction);
  if (version === schemaVersion) return;
  if (version === undefined) {
    await createTables(transaction);
  } else if (version > schemaVersion) {
    throw new StartError(
      `This data was written by a newer Intray (schema ${version}; this one knows ${schemaVersion}). ` +
        "Upgrade Intray. Nothing was changed.",
    );
  } else {
    for (const step of migrations.slice(version - 1)) await step(transaction);
  }
  await writeMeta(transaction, "schema_version", String(schemaVersion));
}

async function createTables({ engine, query }: Transaction): Promise<void> {
  if (engine === "postgres") await query('create domain sorted_text as text collate "C"', []);
  for (const [name, { columns, key, indexes = [], narrow }] of Object.entries(tables)) {
    const storage = narrow && engine === "sqlite" ? "without rowid" : "";
    await query(`create table "${name}" (${columns}, primary key (${quoted(key)})) ${storage}`, []);
    for (const { on, where, unique } of indexes) {
      const index = `${unique ? "unique " : ""}index ${name}_by_${on.replace(/"/g, "").replace(/\W+/g, "_")}`;
      await query(`create ${index} on "${name}" (${on}) ${where ? `where ${where}` : ""}`, []);
    }
  }
}
