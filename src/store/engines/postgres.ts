import { randomUUID } from "node:crypto";
import { Mutex } from "async-mutex";
import { LRUCache } from "lru-cache";
import pg from "pg";
import { IntrayError, unavailable } from "../../contract/errors.ts";
import { SECOND } from "../../contract/limits.ts";
import { type Engine, type Query, StartError, type Transaction } from "../engine.ts";
import { Notices } from "../notices.ts";
import { tables } from "../schema/index.ts";
import { connectionOver, quoted } from "./connection.ts";
import { listen, notifications } from "./postgres-notices.ts";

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
  const turns = new Mutex();
  const topics = new Set<string>();
  let writer: pg.PoolClient;
  const query = queryWith(() => writer);

  /** One statement for any number of rows, which travel as one JSON parameter. */
  async function runOver(rows: object[], sql: string): Promise<void> {
    await query(sql, [JSON.stringify(rows.map(withBytesAsText))]);
  }

  const transaction: Transaction = {
    ...connectionOver("postgres", query),
    announce: (topic) => topics.add(topic),
    async insert(table, rows) {
      if (!rows[0]) return;
      const columns = quoted(Object.keys(rows[0]));
      await runOver(rows, `insert into "${table}" (${columns}) select ${columns} from ${sentRows(table)}`);
    },
    async update(table, rows) {
      if (!rows[0]) return;
      const { key } = tables[table];
      const set = quoted(Object.keys(rows[0]).filter((name) => !key.includes(name)));
      await runOver(
        rows,
        `update "${table}" stored set ${set.map((name) => `${name} = sent.${name}`)} from ${sentRows(table)}
          where ${quoted(key)
            .map((name) => `stored.${name} = sent.${name}`)
            .join(" and ")}`,
      );
    },
  };

  return {
    ...connectionOver(
      "postgres",
      queryWith(() => readers),
    ),
    notices,
    write: (work) =>
      turns.runExclusive(async () => {
        writer = await writers.connect().catch(throwExplained);
        let broken = false;
        try {
          await writer.query(`begin; select pg_advisory_xact_lock(${writeLock})`).catch(throwExplained);
          const result = await work(transaction);
          await Promise.all([
            topics.size > 0 && query(notifications.sql, [notifications.payloads(self, topics)]),
            commit(writer),
          ]);
          notices.emit(topics);
          return result;
        } catch (error) {
          await writer.query("rollback").catch(() => {
            broken = true;
          });
          throw error;
        } finally {
          topics.clear();
          writer.release(broken);
        }
      }),
    close: () =>
      turns.runExclusive(async () => {
        await Promise.all([stopListening(), readers.end(), writers.end()]);
      }),
  };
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

function sentRows(table: string): string {
  return `json_populate_recordset(null::"${table}", $1) sent`;
}

function withBytesAsText(row: object): object {
  const sent: Record<string, unknown> = { ...row };
  for (const name in sent) {
    const value = sent[name];
    if (!(value instanceof Uint8Array)) continue;
    sent[name] = `\\x${Buffer.from(value.buffer, value.byteOffset, value.length).toString("hex")}`;
  }
  return sent;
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
