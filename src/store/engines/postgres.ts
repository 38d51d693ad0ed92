import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import pg from "pg";
import { IntrayError, StartError, unavailable } from "../../contract/errors.ts";
import { connectionOver } from "./connection.ts";
import type { Engine, Purpose, Query } from "./engine.ts";
import { Notices } from "./notices.ts";
import { endFrozenWriter, takeWriteLock } from "./postgres-locks.ts";
import { listen, notifications } from "./postgres-notices.ts";
import { insertRows, updateRows } from "./postgres-rows.ts";
import { Sessions } from "./postgres-sessions.ts";
import { transactionsOn, type Writer } from "./transactions.ts";

export async function openPostgres(url: string, purpose: Purpose): Promise<Engine> {
  const sessions = new Sessions(url, purpose);
  const readers = sessions.pool({ max: 8 });
  const writers = sessions.pool({ max: 1, pipeline: true, idleTimeoutMillis: 0 });
  await checkVersion(readers);

  const notices = new Notices();
  const self = randomUUID();
  const stopListening = await listen(sessions, self, notices);
  const close = (): Promise<unknown> => Promise.all([stopListening(), readers.end(), writers.end()]);
  return {
    ...connectionOver(
      "postgres",
      queryWith(() => readers),
    ),
    ...transactionsOn("postgres", { ...writerOver(writers, readers, self), close }, notices),
    notices,
  };
}

function writerOver(writers: pg.Pool, readers: pg.Pool, self: string): Omit<Writer, "close"> {
  let client: pg.PoolClient | undefined;
  let last: { client?: pg.PoolClient; transactionId?: number } = {};
  const query = queryWith(() => corked(client as pg.PoolClient));

  function release(broken: boolean): void {
    client?.release(broken);
    client = undefined;
  }

  return {
    query,
    async begin() {
      client = await writers.connect().catch(throwExplained);
      const [, , { rows }] = await Promise.all([
        query("begin", []),
        query(takeWriteLock, []),
        // The setting is read by the trigger in migrations/old-writers.ts.
        query("select pg_current_xact_id() as id, set_config('intray.checks_version', 'on', true)", []),
      ]).catch((error) => {
        // This write has failed either way, and the next one that fails will try this again.
        readers.query(endFrozenWriter).catch(() => {});
        throw error;
      });
      // Each writer takes its id under the lock, so the next id in line means that nobody came between.
      const transactionId = Number((rows[0] as { id: string }).id);
      const disturbed = last.client !== client || last.transactionId !== transactionId - 1;
      last = { client, transactionId };
      return disturbed;
    },
    insert: (...rows) => query(...insertRows(...rows)),
    update: (...rows) => query(...updateRows(...rows)),
    async commit(topics) {
      const committing = client as pg.PoolClient;
      await Promise.all([
        topics.length > 0 && query(notifications.sql, [notifications.payloads(self, topics)]),
        commit(committing),
      ]);
      if (client === committing) release(false);
    },
    rollback: async () =>
      client?.query("rollback").then(
        () => release(false),
        () => release(true),
      ),
  };
}

/** Lets the statements of one turn leave in one packet. */
function corked(client: pg.PoolClient): pg.PoolClient {
  const { stream } = (client as pg.Client).connection;
  if (!stream.writableCorked) {
    stream.cork();
    process.nextTick(() => stream.uncork());
  }
  return client;
}

async function checkVersion(readers: pg.Pool): Promise<void> {
  try {
    const { rows } = await readers.query("show server_version");
    const version: string = rows[0].server_version;
    if (Number.parseInt(version, 10) < 15)
      throw new Error(`it is version ${version}, and 15 is the oldest that works`);
  } catch (error) {
    await readers.end();
    const { message, code } = error as NodeJS.ErrnoException;
    throw new StartError(`Cannot use the PostgreSQL database: ${message || code}. Check --database.`);
  }
}

/** Postgres answers `commit` with a quiet rollback if any statement failed, even one whose error was caught. */
async function commit(writer: pg.PoolClient): Promise<void> {
  const { command } = await writer.query("commit").catch(throwExplained);
  if (command !== "COMMIT") throw new Error("The transaction was rolled back.");
}

let prepared = 0;
const statementNames = new LRUCache<string, string>({ max: 1000, memoMethod: () => `intray_${prepared++}` });

function queryWith(connection: () => pg.Pool | pg.PoolClient): Query {
  return async (text, parameters) => {
    const { rows, rowCount } = await connection()
      .query({ name: statementNames.memo(text), text, values: parameters as unknown[] })
      .catch(throwExplained);
    return { rows, changed: rowCount ?? 0 };
  };
}

/** Connection faults, a read-only standby, deadlocks, lack of resources, lock time-outs, shutdowns and I/O. */
const passing = /^(08|25006|25P03|40|53|55P03|57|58)/;

function throwExplained(error: unknown): never {
  const ours =
    error instanceof IntrayError || (error instanceof pg.DatabaseError && !passing.test(error.code ?? ""));
  throw ours ? error : Object.assign(unavailable("The database is not answering."), { cause: error });
}
