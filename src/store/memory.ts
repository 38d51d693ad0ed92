import type { Task } from "../core/task.ts";
import type { Connection, Transaction } from "./engine.ts";
import type { StoredMailbox } from "./mailboxes.ts";
import type { AccountUsage } from "./usage.ts";

const mostRows = 1000;

/**
 * The rows that one batch leaves for the next, which saves reading and decrypting them again. They are
 * used only while nothing but batches' own flushes has changed the database, and are dropped otherwise.
 */
export class Memory {
  readonly tasks = new Map<string, Task | undefined>();
  readonly usage = new Map<string, AccountUsage | undefined>();
  readonly mailboxes = new Map<string, StoredMailbox | undefined>();
  readonly pairings = new Map<string, true | undefined>();
  readonly #facts = new Map<unknown, unknown>();
  #changes?: number;

  holds(transaction: Transaction): boolean {
    return this.#changes === transaction.changes();
  }

  /** Says that the rows match the database as it is now. */
  stamp(transaction: Transaction): this {
    this.#changes = transaction.changes();
    return this;
  }

  isFull(): boolean {
    return Math.max(this.tasks.size, this.mailboxes.size, this.pairings.size) > mostRows;
  }

  /** The answer to a question about tables that a flush does not write. */
  async fact<Answer>(
    ask: (connection: Connection) => Promise<Answer>,
    transaction: Transaction,
  ): Promise<Answer> {
    if (!this.holds(transaction) || !this.#facts.has(ask)) this.#facts.set(ask, await ask(transaction));
    return this.#facts.get(ask) as Answer;
  }
}
