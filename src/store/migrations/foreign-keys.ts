import type { Transaction } from "../engines/engine.ts";

/**
 * Runs `work` with foreign keys off, so that rebuilding a table deletes nothing that refers to it. It throws
 * if the work has left a row that refers to nothing.
 */
export function withoutForeignKeys(transaction: Transaction, work: () => Promise<void>): Promise<void> {
  return (transaction.engine === "sqlite" ? onSqlite : onPostgres)(transaction, work);
}

/** SQLite cannot turn them off inside a transaction, so an engine that is opened for a migration has done so. */
async function onSqlite({ query }: Transaction, work: () => Promise<void>): Promise<void> {
  const countOrphans = async (): Promise<number> => {
    const { rows } = await query("select count(*) as orphans from pragma_foreign_key_check", []);
    return (rows[0] as { orphans: number }).orphans;
  };
  // Damage that was there before is no reason to refuse an upgrade.
  const before = await countOrphans();
  await work();
  if ((await countOrphans()) > before) throw new Error("the result violates a foreign key");
}

interface ForeignKey {
  table: string;
  name: string;
  definition: string;
}

/** Only a superuser may turn them off in PostgreSQL. So they are dropped, and adding them again checks them. */
async function onPostgres({ query }: Transaction, work: () => Promise<void>): Promise<void> {
  const { rows } = await query(
    `select conrelid::regclass::text as "table", quote_ident(conname) as name,
      pg_get_constraintdef(oid) as definition
    from pg_constraint where contype = 'f'
      and connamespace = (select oid from pg_namespace where nspname = current_schema())`,
    [],
  );
  const keys = rows as ForeignKey[];
  for (const { table, name } of keys) await query(`alter table ${table} drop constraint ${name}`, []);
  await work();
  for (const { table, name, definition } of keys) {
    // The work may have dropped the table, or made it again with this key.
    const { rows: lacking } = await query(
      `select 1 where to_regclass($1) is not null and not exists (
        select from pg_constraint where conrelid = to_regclass($1) and pg_get_constraintdef(oid) = $2)`,
      [table, definition],
    );
    if (lacking.length > 0) await query(`alter table ${table} add constraint ${name} ${definition}`, []);
  }
}
