import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import pg from "pg";
import { IntrayError, unavailable } from "../../contract/errors.ts";
import { SECOND } from "../../contract/limits.ts";
import { type Engine, type Query, StartError } from "../engine.ts";
import { Notices } from "../notices.ts";
import { connectionOver } from "./connection.ts";
import { listen, notifications } from "./postgres-notices.ts";
import { insertRows, updateRows } from "./postgres-rows.ts";
import { transactionsOn, type Writer } from "./transactions.ts";

/** Any number will do, as long as every server takes the same one. This is "intray" in ASCII. */
const writeLock = 0x696e74726179;

const settings = {
  synchronous_commit: "on",
  jit: "off",
  // Every query has an index. A plan prepared while a table was small must still use it when it is large.
  enable_seqscan: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
  enable_bitmapscan: "off",
  lock_timeout: "5s",
  // A server that freezes while it holds the write lock must not stop the others for long.
  idle_in_transaction_session_timeout: "10s",
};

export async function openPostgres(url: string): Promise<Engine> {
  const config: pg.PoolConfig = {
    connectionString: url,
    connectionTimeoutMillis: 5 * SECOND,
    // A failover or a firewall can silence a connection without closing it. The URL can set another limit.
    query_timeout: 15 * SECOND,
    keepAlive: true,
    application_name: "intray",
    options: Object.entries(settings)
      .map(([name, value]) => `-c ${name}=${value}`)
      .join(" "),
    types: { getTypeParser: (id) => (id === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(id)) },
  };
  const readers = pool({ ...config, max: 8 });
  const writers = pool({ ...config, max: 1, pipeline: true, idleTimeoutMillis: 0 });
  await checkVersion(readers);

  const notices = new Notices();
  const self = randomUUID();
  const stopListening = await listen(config, self, notices);
  const close = (): Promise<unknown> => Promise.all([stopListening(), readers.end(), writers.end()]);
  return {
    ...connectionOver(
      "postgres",
      queryWith(() => readers),
    ),
    ...transactionsOn("postgres", { ...writerOver(writers, self), close }, notices),
    notices,
  };
}

function writerOver(writers: pg.Pool, self: string): Omit<Writer, "close"> {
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
        query(`select pg_advisory_xact_lock(${writeLock})`, []),
        query("select pg_current_xact_id() as id", []),
      ]);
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

function pool(config: pg.PoolConfig): pg.Pool {
  // A lost connection fails the query that is using it. Unheard, the event would end the process too.
  const ignore = (): void => {};
  return new pg.Pool(config).on("error", ignore).on("connect", (client) => client.on("error", ignore));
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
