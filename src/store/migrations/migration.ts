import { sql } from "kysely";
import { DamagedRow, type Vault } from "../encryption/vault.ts";
import type { Transaction } from "../engines/engine.ts";
import { type Layout, placeOf, type Row, readPage } from "../schema/pages.ts";

/** What a step changes in one row. */
export interface Rewrite {
  /** The record to seal in place of the old one. */
  record?: unknown;
  /** Plain columns to set. */
  columns?: Row;
}

/**
 * What a step works with. All steps share one transaction, which has no time limit. Foreign keys are off, so
 * nothing cascades, and they are checked at the end.
 *
 * A step spells out the tables as they were in its own version, and takes none from `schema/`, which moves on.
 * For that reason it writes with `transaction.query`, not with `transaction.insert` or `transaction.update`.
 */
export class Migration {
  /** The rows that could not be opened, and so were left as they were. */
  readonly damaged: DamagedRow[] = [];

  constructor(
    readonly transaction: Transaction,
    readonly vault: Vault,
  ) {}

  /**
   * Opens each of a table's sealed JSON records, a page at a time, and stores what `rewrite` gives for it.
   * A row stays as it is if `rewrite` gives nothing, if it has no record, or if its record is damaged.
   */
  async rewriteRecords<Record>(
    table: Required<Layout>,
    rewrite: (record: Record, row: Row) => Rewrite | undefined | Promise<Rewrite | undefined>,
  ): Promise<void> {
    const next = (after?: Row): Promise<Row[]> => readPage(this.transaction, table, after);
    for (let page = await next(); page.length > 0; page = await next(page.at(-1))) {
      const changes: [Row, Rewrite][] = [];
      for (const row of page) {
        const record = this.#open<Record>(table, row);
        const change = record !== undefined && (await rewrite(record, row));
        if (change) changes.push([row, change]);
      }
      // Sent together, a page's updates take one round trip to PostgreSQL.
      await Promise.all(changes.map(([row, change]) => this.#update(table, row, change)));
    }
  }

  #open<Record>(table: Required<Layout>, row: Row): Record | undefined {
    const sealed = row[table.sealed] as Uint8Array | null;
    try {
      return sealed ? this.vault.open<Record>(placeOf(table, row), sealed) : undefined;
    } catch (error) {
      if (!(error instanceof DamagedRow)) throw error;
      this.damaged.push(error);
      return undefined;
    }
  }

  async #update(table: Required<Layout>, row: Row, { record, columns }: Rewrite): Promise<void> {
    const values = { ...columns };
    if (record !== undefined) values[table.sealed] = this.vault.seal(placeOf(table, row), record);
    const set = Object.entries(values).map(([column, value]) => sql`${sql.ref(column)} = ${value}`);
    if (set.length === 0) return;
    const match = table.key.map((column) => sql`${sql.ref(column)} = ${row[column]}`);
    await sql`update ${sql.table(table.name)} set ${sql.join(set)} where ${sql.join(match, sql` and `)}`.execute(
      this.transaction.db,
    );
  }
}
