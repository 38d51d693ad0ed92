import { sql } from "kysely";
import { MiB } from "../../contract/limits.ts";
import { DamagedRow, type Place, type Vault } from "../encryption/vault.ts";
import type { Connection } from "../engines/engine.ts";
import type { StoreOptions } from "../location.ts";
import { type TableName, tables } from "./index.ts";

export type Row = Record<string, string | number | Uint8Array | null>;

/** Hears how many rows, or tasks, a long job has done. */
export type Progress = (done: number, total: number) => void;

/** As much of a table's definition as paging through it needs. */
export interface Layout<Name extends string = string> {
  name: Name;
  key: string[];
  sealed?: string;
}

export const everyTable = Object.entries(tables).map(
  ([name, { key, sealed }]): Layout<TableName> => ({ name: name as TableName, key, sealed }),
);
export const sealedTables = everyTable.filter(({ sealed }) => sealed);

const largestPage = { rows: 500, bytes: 4 * MiB };

/** The rows that follow `after` in key order, as many as fit in a page. Empty at the end of the table. */
export async function readPage(
  { db }: Connection,
  { name, key, sealed }: Layout,
  after?: Row,
): Promise<Row[]> {
  const order = sql.join(key.map(sql.ref));
  const beyond = after ? sql`where (${order}) > (${sql.join(key.map((column) => after[column]))})` : sql``;
  const rest = sql`from ${sql.table(name)} ${beyond} order by ${order}`;

  let count = largestPage.rows;
  if (sealed) {
    const sizes = sql<{ size: number | null }>`select length(${sql.ref(sealed)}) size ${rest} limit ${count}`;
    let bytes = 0;
    const last = (await sizes.execute(db)).rows.findIndex(({ size }) => {
      bytes += size ?? 0;
      return bytes >= largestPage.bytes;
    });
    if (last !== -1) count = last + 1;
  }
  return (await sql<Row>`select * ${rest} limit ${count}`.execute(db)).rows;
}

/** Runs `step` page after page through the tables. It gives the page that it dealt with. */
export async function walk(
  connection: Connection,
  layouts: Layout<TableName>[],
  progress: Progress,
  step: (table: Layout<TableName>, after?: Row) => Promise<Row[]>,
): Promise<number> {
  let [done, total] = [0, 0];
  for (const { name } of layouts) {
    const { rows } = await connection.query(`select count(*) total from "${name}"`, []);
    total += Number((rows[0] as Row).total);
  }
  for (const table of layouts) {
    for (let page = await step(table); page.length > 0; page = await step(table, page.at(-1))) {
      done += page.length;
      progress(done, Math.max(done, total));
    }
  }
  return done;
}

export function placeOf({ name, key }: Layout, row: Row): Place {
  return [name as TableName, ...key.map((column) => row[column] as string | number)];
}

/** What the row's sealed column holds. That is nothing if it is empty, or damaged, of which `onDamage` hears. */
export function unseal(
  vault: Vault,
  table: Layout,
  row: Row,
  onDamage: (damage: DamagedRow) => void,
): Buffer | undefined {
  const sealed = row[table.sealed ?? ""] as Uint8Array | null | undefined;
  try {
    return sealed ? vault.openBytes(placeOf(table, row), sealed) : undefined;
  } catch (error) {
    if (!(error instanceof DamagedRow)) throw error;
    onDamage(error);
    return undefined;
  }
}

/** Tells the operator of each damaged row that a job has passed over. */
export function keptAsItIs({ notify }: StoreOptions): (damage: DamagedRow) => void {
  return ({ message }) => notify?.(`${message} It was kept as it is. \`intray doctor\` says what to do.`);
}
