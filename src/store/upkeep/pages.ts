import { sql } from "kysely";
import { MiB } from "../../contract/limits.ts";
import { type Connection, StartError } from "../engine.ts";
import { type TableName, tables } from "../schema/index.ts";
import type { Place, Vault } from "../vault.ts";

export type Row = Record<string, string | number | Uint8Array | null>;

/** Hears how many rows, or tasks, a long job has done. */
export type Progress = (done: number, total: number) => void;

export const tableNames = Object.keys(tables) as TableName[];
export const sealedTables = tableNames.filter((name) => tables[name].sealed);

const largestPage = { rows: 500, bytes: 4 * MiB };

/** The rows that follow `after` in key order, as many as fit in a page. Empty at the end of the table. */
export async function readPage({ db }: Connection, name: TableName, after?: Row): Promise<Row[]> {
  const { key, sealed } = tables[name];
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
  names: TableName[],
  progress: Progress,
  step: (name: TableName, after?: Row) => Promise<Row[]>,
): Promise<number> {
  let [done, total] = [0, 0];
  for (const name of names) {
    const { rows } = await connection.query(`select count(*) total from "${name}"`, []);
    total += Number((rows[0] as Row).total);
  }
  for (const name of names) {
    for (let page = await step(name); page.length > 0; page = await step(name, page.at(-1))) {
      done += page.length;
      progress(done, Math.max(done, total));
    }
  }
  return done;
}

export function placeOf(name: TableName, row: Row): Place {
  return [name, ...tables[name].key.map((column) => row[column] as string | number)];
}

/** What the row's sealed column holds, if anything. */
export function unseal(vault: Vault, name: TableName, row: Row): Buffer | undefined {
  const sealed = row[tables[name].sealed ?? ""] as Uint8Array | null | undefined;
  try {
    return sealed ? vault.openBytes(placeOf(name, row), sealed) : undefined;
  } catch {
    throw new StartError(`The data is damaged: the row ${placeOf(name, row).join(" ")} does not decrypt.`);
  }
}
