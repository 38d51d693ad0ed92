import { Mutex } from "async-mutex";
import type { TableName } from "../schema/index.ts";
import { connectionOver } from "./connection.ts";
import type { Engine, EngineName, Query, Transaction } from "./engine.ts";
import type { Notices } from "./notices.ts";

/**
 * An engine's one connection for writing. It runs what it is given in order, without waiting to be asked
 * for results, and once a statement has failed it commits nothing.
 */
export interface Writer {
  /** Takes the write lock. True if another process may have written since this one last did. */
  begin(): Promise<boolean>;
  query: Query;
  insert(table: TableName, rows: object[], columns: string[]): Promise<unknown>;
  update(table: TableName, rows: object[], columns: string[]): Promise<unknown>;
  commit(topics: string[]): Promise<unknown>;
  rollback(): Promise<unknown>;
  close(): Promise<unknown>;
}

export function transactionsOn(
  engine: EngineName,
  writer: Writer,
  notices: Notices,
): Pick<Engine, "write" | "checkAfterOthers" | "close"> {
  const turns = new Mutex();
  const announced = new Map<string, unknown>();
  const unanswered: Promise<unknown>[] = [];
  const failures: unknown[] = [];
  let changes = 0;
  let check: ((transaction: Transaction) => Promise<void>) | undefined;
  let mustCheck = false;

  const inBulk =
    (action: "insert" | "update") =>
    async (table: TableName, rows: object[]): Promise<void> => {
      if (!rows[0]) return;
      changes++;
      try {
        await writer[action](table, rows, Object.keys(rows[0]));
      } catch (error) {
        failures.push(error);
        throw error;
      }
    };

  const transaction: Transaction = {
    ...connectionOver(engine, (sql, parameters) => {
      if (!sql.startsWith("select")) changes++;
      return writer.query(sql, parameters);
    }),
    insert: inBulk("insert"),
    update: inBulk("update"),
    announce: (topic, value) => announced.set(topic, value),
    changes: () => changes,
    withCommit(statements) {
      unanswered.push(statements);
      // If the work fails first, that is the error to report.
      statements.catch(() => {});
    },
  };

  return {
    write: (work) =>
      turns.runExclusive(async () => {
        try {
          if (await writer.begin()) {
            changes++;
            mustCheck = true;
          }
          if (mustCheck) await check?.(transaction);
          mustCheck = false;
          failures.length = 0;
          const result = await work(transaction);
          // The database knows nothing of a statement that failed before it was sent, and would commit the rest.
          if (failures.length > 0) throw failures[0];
          const topics = [...announced.keys()];
          await Promise.all([...unanswered, writer.commit(topics)]);
          notices.emit(topics, announced);
          return result;
        } catch (error) {
          changes++;
          await writer.rollback();
          throw error;
        } finally {
          announced.clear();
          unanswered.length = 0;
        }
      }),
    checkAfterOthers(given) {
      check = given;
    },
    close: () => turns.runExclusive(async () => void (await writer.close())),
  };
}
