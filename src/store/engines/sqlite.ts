import { closeSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { LRUCache } from "lru-cache";
import { unavailable } from "../../contract/errors.ts";
import { SECOND } from "../../contract/limits.ts";
import { connectionOver, quoted, setFrom } from "./connection.ts";
import type { Engine, Purpose, QueryResult } from "./engine.ts";
import { Notices } from "./notices.ts";
import { transactionsOn, type Writer } from "./transactions.ts";

type Database = InstanceType<typeof DatabaseSync>;
type Statement = ReturnType<Database["prepare"]>;

const longestWaitForLock = 5 * SECOND;
const largestGroup = 16;

/** macOS's ordinary sync leaves data in the drive's cache. `fullfsync` asks for more, and does nothing elsewhere. */
export function connect(file: string): Database {
  const database = new DatabaseSync(file, { timeout: longestWaitForLock });
  database.exec("pragma synchronous = full; pragma fullfsync = on");
  return database;
}

export function openSqlite(file: string, purpose: Purpose): Engine {
  // SQLite would make the file readable by everyone. Its journal copies these permissions.
  closeSync(openSync(file, "a", 0o600));
  const writer = openWriter(file, purpose);
  const reader = connect(file);
  reader.exec("pragma query_only = on; pragma cache_size = -8000");

  const prepare = preparer(reader);
  const notices = new Notices();
  const close = async (): Promise<unknown> => {
    reader.close();
    return writer.close();
  };
  return {
    ...connectionOver("sqlite", async (sql, parameters) => run(prepare(sql), parameters)),
    ...transactionsOn("sqlite", { ...writer, close }, notices),
    notices,
  };
}

function openWriter(file: string, purpose: Purpose): Writer {
  const database = connect(file);
  // These shape a new file. On an existing one, setting `auto_vacuum` would be a write.
  if (database.prepare("pragma page_count").get().page_count === 0) {
    database.exec("pragma page_size = 8192; pragma auto_vacuum = incremental");
  }
  database.exec(`pragma journal_mode = wal;
    pragma foreign_keys = ${purpose === "migration" ? "off" : "on"}; pragma cache_size = -16000;
    pragma wal_autocheckpoint = 1000; pragma journal_size_limit = 67108864; pragma busy_timeout = 0`);
  const prepare = preparer(database);
  let failure: unknown;
  let dataVersion: unknown;

  /** A full disk rolls the transaction back by itself, and statements after that would each commit alone. */
  async function unlessFailed<Result>(run: () => Result): Promise<Result> {
    try {
      if (!failure) return run();
    } catch (error) {
      failure = explain(error);
    }
    throw failure;
  }

  /** Several rows a statement halves the cost of each. Sizes are powers of two, to keep the statements few. */
  const runInGroups = (sql: (values: string) => string, columns: string[], rows: object[]): Promise<void> =>
    unlessFailed(() => {
      const row = `(${columns.map(() => "?")})`;
      for (let done = 0, size = largestGroup; done < rows.length; size /= 2) {
        if (rows.length - done < size) continue;
        const { statement } = prepare(sql(Array(size).fill(row).join()));
        for (; rows.length - done >= size; done += size) {
          const values: null[] = [];
          for (const each of rows.slice(done, done + size) as Record<string, null>[])
            for (const name of columns) values.push(each[name] ?? null);
          statement.run(...values);
        }
      }
    });

  return {
    // SQLite's own wait for another process's lock would stop the event loop.
    async begin() {
      failure = undefined;
      for (
        let waited = 0, pause = 1;
        !database.isTransaction;
        waited += pause, pause = Math.min(2 * pause, 50)
      ) {
        try {
          prepare("begin immediate").statement.run();
        } catch (error) {
          if (!isLocked(error) || waited >= longestWaitForLock) throw explain(error);
          await sleep(pause);
        }
      }
      const seen = dataVersion;
      dataVersion = prepare("pragma data_version").statement.get().data_version;
      return dataVersion !== seen;
    },
    query: (sql, parameters) => unlessFailed(() => run(prepare(sql), parameters)),
    // Any failure ends the transaction anyway, and `or rollback` saves SQLite a journal for each statement.
    insert: (table, rows, columns) =>
      runInGroups(
        (values) => `insert or rollback into "${table}" (${quoted(columns)}) values ${values}`,
        columns,
        rows,
      ),
    update(table, rows, columns) {
      const numbered = (column: string): string => `sent.column${columns.indexOf(column) + 1}`;
      return runInGroups(
        (values) => `update or rollback ${setFrom(table, columns, `(values ${values}) sent`, numbered)}`,
        columns,
        rows,
      );
    },
    commit: () => unlessFailed(() => prepare("commit").statement.run()),
    rollback: async () => database.isTransaction && database.exec("rollback"),
    async close() {
      try {
        // SQLite would do this on closing, but the binding's statements keep it open until they are collected.
        database.exec("pragma wal_checkpoint(truncate)");
      } catch {
        // On a full disk the journal stays, and loses nothing.
      }
      database.close();
    },
  };
}

/**
 * Takes a lock that the system frees however the process ends. Gives the function that releases it, or
 * nothing if another process has it.
 */
export function lockFolder(lockFile: string): (() => void) | undefined {
  const lock = new DatabaseSync(lockFile);
  try {
    lock.exec("pragma journal_mode = off; begin exclusive");
  } catch (error) {
    lock.close();
    if (isLocked(error)) return undefined;
    throw error;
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

function run({ statement, givesRows }: ReturnType<Prepare>, parameters: readonly unknown[]): QueryResult {
  const values = parameters.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value)) as null[];
  if (!givesRows) return { rows: [], changed: Number(statement.run(...values).changes) };
  const rows = statement.all(...values);
  return { rows, changed: rows.length };
}

// The binding gives no error code for a statement that returns rows, so these go by the message.
function isLocked(error: unknown): boolean {
  return /database is locked/.test((error as Error).message);
}

function explain(error: unknown): unknown {
  if (isLocked(error)) return unavailable("Another program is holding the database's write lock.");
  if (/disk is full|disk I\/O error|readonly database/.test((error as Error).message)) {
    return Object.assign(unavailable("The server cannot write to its disk, which may be full."), {
      cause: error,
    });
  }
  return error;
}
