import type { Connection } from "./engine.ts";

// Any numbers will do, as long as every version of Intray takes the same ones.

/** Orders all writes. This is "intray" in ASCII. */
const writeLock = 0x696e74726179;

/** Each process shares this lock for as long as it listens, so that they can be counted. "intr" in ASCII. */
const presenceLock = 0x696e7472;

export const takeWriteLock = `select pg_advisory_xact_lock(${writeLock})`;

/** The second lock tells which schema version the process knows. Processes of schema 1 take only the first. */
export function takePresenceLocks(version: number): string {
  return `select pg_advisory_lock_shared(${presenceLock}, ${version});
    select pg_advisory_lock_shared(${presenceLock})`;
}

const heldLocks = `select pid from pg_locks where locktype = 'advisory' and granted
  and database = (select oid from pg_database where datname = current_database())`;

/** `pg_locks` shows a lock's number in two halves. */
function holdersOf(lock: number): string {
  return `${heldLocks} and classid = ${Math.floor(lock / 2 ** 32)} and objid = ${lock % 2 ** 32}`;
}

export const writeLockHolder = holdersOf(writeLock);

/** The `application_name` of a migration, a restore or the like, which may hold the write lock for long. */
export const longJobName = "intray upkeep";

/**
 * Ends the session that holds the write lock, if PostgreSQL has been waiting on its server for too long. No
 * setting does this for a server that freezes while a statement or a result is on its way: its session is
 * not idle, and a statement's time-out cannot interrupt it. Its transaction is rolled back, unacknowledged.
 */
export const endFrozenWriter = `select pg_terminate_backend(pid) from pg_stat_activity
  where pid in (${writeLockHolder}) and application_name <> '${longJobName}'
  and wait_event_type = 'Client' and state_change < now() - interval '8 seconds'`;

/** How many Intray processes have the database open, this one included. */
export async function countProcesses({ query }: Connection): Promise<number> {
  return (await query(holdersOf(presenceLock), [])).rows.length;
}

/** How many of those know only a schema before `version`. */
export async function countOlderProcesses({ query }: Connection, version: number): Promise<number> {
  const current = `${heldLocks} and classid = ${presenceLock} and objid >= ${version}`;
  return (await query(`${holdersOf(presenceLock)} except ${current}`, [])).rows.length;
}
