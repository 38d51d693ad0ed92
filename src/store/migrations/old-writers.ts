import type { Transaction } from "../engines/engine.ts";
import { writeLockHolder } from "../engines/postgres-locks.ts";
import { tables } from "../schema/index.ts";

/**
 * A server of schema 1 reads the version only when it starts. One that is cut off from PostgreSQL during a
 * migration would come back and write in the old format, so the database itself has to refuse it.
 *
 * Later servers check the version, and say so in each transaction, which spares them the trigger. Other
 * programs, such as `psql`, do not take the write lock, and may write. The error's code is the one for a
 * read-only database, which the old server answers with 503, so that clients try again.
 */
export async function refuseOldWriters({ query }: Transaction): Promise<void> {
  await query(
    `create or replace function refuse_old_writer() returns trigger language plpgsql as $$ begin
      if pg_backend_pid() in (${writeLockHolder}) then
        raise read_only_sql_transaction
          using message = 'A newer Intray has upgraded this database. Upgrade this server.';
      end if;
      return null;
    end $$`,
    [],
  );
  for (const name of Object.keys(tables)) {
    await query(
      `create or replace trigger refuse_old_writer before insert or update or delete on "${name}"
        when (current_setting('intray.checks_version', true) is distinct from 'on')
        execute function refuse_old_writer()`,
      [],
    );
  }
}
