import { quoted } from "../engines/connection.ts";
import type { Transaction } from "../engines/engine.ts";
import type { Index, Table } from "./table.ts";

export async function createTable(transaction: Transaction, name: string, table: Table): Promise<void> {
  const { columns, key, indexes = [], narrow } = table;
  const storage = narrow && transaction.engine === "sqlite" ? "without rowid" : "";
  await transaction.query(`create table "${name}" (${columns}, primary key (${quoted(key)})) ${storage}`, []);
  for (const index of indexes) await createIndex(transaction, name, index);
}

export async function createIndex({ query }: Transaction, table: string, index: Index): Promise<void> {
  const { on, where, unique } = index;
  const name = `${table}_by_${on.replace(/"/g, "").replace(/\W+/g, "_")}`;
  await query(
    `create ${unique ? "unique " : ""}index ${name} on "${table}" (${on}) ${where ? `where ${where}` : ""}`,
    [],
  );
}
