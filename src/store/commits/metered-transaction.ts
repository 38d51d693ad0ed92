import { connectionOver } from "../engines/connection.ts";
import type { EngineName, Transaction } from "../engines/engine.ts";
import { Budget } from "./budget.ts";

/** The transaction that a batch's writes are given, with a record of what they have done through it. */
export interface Metered {
  transaction: Transaction;
  /** The engine's own, for the batch's flush, whose cost has been counted already. */
  unmetered: Transaction;
  budget: Budget;
  /** How many statements have changed something. */
  statements: number;
  tablesWritten: Set<string>;
  topics: Set<string>;
}

function bytesIn(values: Iterable<unknown>): number {
  let bytes = 0;
  for (const value of values) if (value instanceof Uint8Array) bytes += value.length;
  return bytes;
}

function bytesInRows(rows: unknown[]): number {
  return rows.reduce<number>((bytes, row) => bytes + bytesIn(Object.values(row as object)), 0);
}

/** Counts every statement against the batch's budget, so that no write has to remember to. */
export class MeteredTransaction {
  readonly #transaction: Transaction;
  #current!: Metered;
  #unanswered = 0;

  constructor(private readonly engine: EngineName) {
    // This is made once, because a query builder costs more to make than a small batch does to run.
    this.#transaction = {
      ...connectionOver(engine, async (sql, parameters) => {
        const { unmetered, budget } = this.#current;
        const isRead = sql.startsWith("select");
        if (!isRead) this.#countWrite(/^(?:insert into|update|delete from) "?(\w+)/.exec(sql)?.[1]);
        const result = await this.#roundTrip(unmetered.query(sql, parameters));
        budget.bytes += bytesIn(parameters) + bytesInRows(result.rows);
        if (!isRead) budget.rows += result.changed;
        return result;
      }),
      insert: (table, rows) => this.#inBulk(table, rows, this.#current.unmetered.insert(table, rows)),
      update: (table, rows) => this.#inBulk(table, rows, this.#current.unmetered.update(table, rows)),
      announce: (topic, value) => {
        this.#current.topics.add(topic);
        this.#current.unmetered.announce(topic, value);
      },
      withCommit: (statements) => this.#current.unmetered.withCommit(statements),
      changes: () => this.#current.unmetered.changes(),
    };
  }

  begin(unmetered: Transaction): Metered {
    this.#current = {
      transaction: this.#transaction,
      unmetered,
      budget: new Budget(this.engine),
      statements: 0,
      tablesWritten: new Set(),
      topics: new Set(),
    };
    return this.#current;
  }

  #inBulk(table: string, rows: object[], sent: Promise<void>): Promise<void> {
    if (rows.length === 0) return sent;
    this.#countWrite(table);
    this.#current.budget.rows += rows.length;
    this.#current.budget.bytes += bytesInRows(rows);
    return this.#roundTrip(sent);
  }

  #countWrite(table?: string): void {
    this.#current.statements++;
    if (table) this.#current.tablesWritten.add(table);
  }

  /** Statements that are sent before the first is answered travel together, and count as one round trip. */
  async #roundTrip<Result>(answer: Promise<Result>): Promise<Result> {
    if (this.#unanswered++ === 0) this.#current.budget.roundTrips++;
    try {
      return await answer;
    } finally {
      this.#unanswered--;
    }
  }
}
