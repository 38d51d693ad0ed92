import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { Mutex } from "async-mutex";
import { LRUCache } from "lru-cache";
import { unavailable } from "../../contract/errors.ts";
import { SECOND } from "../../contract/limits.ts";
import { type Engine, type Query, StartError, type Transaction } from "../engine.ts";
import { Notices } from "../notices.ts";
import { tables } from "../schema/index.ts";
import { connectionOver, quoted } from "./connection.ts";

type Database = InstanceType<typeof DatabaseSync>;
type Statement = ReturnType<Database["prepare"]>;

const longestWaitForLock = 5 * SECOND;

export function openSqlite(file: string): Engine {
  // SQLite would make the file readable by everyone. Its journal copies these permissions.
  closeSync(openSync(file, "a", 0o600));
  const writer = new DatabaseSync(file, { timeout: longestWaitForLock });
  writer.exec(`pragma journal_mode = wal; pragma synchronous = full; pragma foreign_keys = on;
    pragma cache_size = -16000; pragma wal_autocheckpoint = 4000; pragma journal_size_limit = 67108864;
    pragma busy_timeout = 0`);
  const reader = new DatabaseSync(file, { timeout: longestWaitForLock });
  reader.exec("pragma query_only = on; pragma cache_size = -8000");

  const notices = new Notices();
  const turns = new Mutex();
  const topics = new Set<string>();
  const prepare = preparer(writer);

  /** A full disk rolls the transaction back by itself, and statements after that would each commit alone. */
  const prepareWithin: Prepare = (sql) => {
    if (!writer.isTransaction) throw new Error("The transaction was rolled back.");
    return prepare(sql);
  };

  function runForEach(sql: string, columns: string[], rows: object[]): void {
    const { statement } = prepareWithin(sql);
    for (const row of rows as Record<string, null>[])
      statement.run(...columns.map((name) => row[name] ?? null));
  }

  const transaction: Transaction = {
    ...connectionOver("sqlite", queryWith(prepareWithin)),
    announce: (topic) => topics.add(topic),
    async insert(table, rows) {
      if (!rows[0]) return;
      const columns = Object.keys(rows[0]);
      runForEach(
        `insert into "${table}" (${quoted(columns)}) values (${columns.map(() => "?")})`,
        columns,
        rows,
      );
    },
    async update(table, rows) {
      if (!rows[0]) return;
      const { key } = tables[table];
      const set = Object.keys(rows[0]).filter((name) => !key.includes(name));
      const equal = (names: string[]): string[] => names.map((name) => `"${name}" = ?`);
      runForEach(
        `update "${table}" set ${equal(set)} where ${equal(key).join(" and ")}`,
        [...set, ...key],
        rows,
      );
    },
  };

  /** SQLite's own wait for another process's lock would stop the event loop. */
  async function begin(): Promise<void> {
    for (let waited = 0, pause = 1; ; waited += pause, pause = Math.min(2 * pause, 50)) {
      try {
        prepare("begin immediate").statement.run();
        return;
      } catch (error) {
        if (!isLocked(error) || waited >= longestWaitForLock) throw error;
        await sleep(pause);
      }
    }
  }

  return {
    ...connectionOver("sqlite", queryWith(preparer(reader))),
    notices,
    write: (work) =>
      turns.runExclusive(async () => {
        try {
          await begin();
          const result = await work(transaction);
          prepare("commit").statement.run();
          notices.emit(topics);
          return result;
        } catch (error) {
          if (writer.isTransaction) writer.exec("rollback");
          throw explain(error);
        } finally {
          topics.clear();
        }
      }),
    close: () =>
      turns.runExclusive(() => {
        reader.close();
        writer.close();
      }),
  };
}

/** Holds a lock that the system frees however the process ends. Gives the function that releases it. */
export function lockFolder(lockFile: string, refusal: string): () => void {
  const lock = new DatabaseSync(lockFile);
  try {
    lock.exec("pragma journal_mode = off; begin exclusive");
  } catch (error) {
    lock.close();
    throw isLocked(error) ? new StartError(refusal) : error;
  }
  return () => lock.close();
}

type Prepare = (sql: string) => { statement: Statement; givesRows: boolean };

function preparer(database: Database): Prepare {
  const statements = new LRUCache<string, ReturnType<Prepare>>({
    max: 500,
    memoMethod: (sql) => {
      const statement = database.prepare(sql);
      return { statement, givesRows: statement.columns().length > 0 };
    },
  });
  return (sql) => statements.get(sql) ?? statements.memo(sql);
}

function queryWith(prepare: Prepare): Query {
  return async (sql, parameters) => {
    const { statement, givesRows } = prepare(sql);
    const values = parameters.map((value) =>
      Array.isArray(value) ? JSON.stringify(value) : value,
    ) as null[];
    if (!givesRows) return { rows: [], changed: Number(statement.run(...values).changes) };
    const rows = statement.all(...values);
    return { rows, changed: rows.length };
  };
}

// The binding gives no error code for a statement that returns rows, so these go by the message.
function isLocked(error: unknown): boolean {
  return /database is locked/.test((error as Error).message);
}

function explain(error: unknown): unknown {
  if (isLocked(error)) return unavailable("Another program is holding the database's write lock.");
  if (/disk is full|disk I\/O error|readonly database/.test((error as Error).message)) {
    return unavailable("The server cannot write to its disk, which may be full.");
  }
  return error;
}
