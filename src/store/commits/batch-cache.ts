import type { Task } from "../../core/task.ts";
import type { AccountUsage } from "../accounts/usage.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import type { StoredMailbox } from "../mailboxes/mailboxes.ts";
import { type Queue, QueueHead, queueKey } from "./queue-head.ts";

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
  /** Empty if there are no tasks, and unset if it has not been read. */
  newestTaskId?: string;
  readonly #facts = new Map<unknown, unknown>();
  /** By worker, and then by choice of requesters. */
  readonly #queueHeads = new Map<string, Map<string, QueueHead>>();
  #queues = 0;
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
    return Math.max(this.tasks.size, this.mailboxes.size, this.pairings.size, this.#queues) > mostRows;
  }

  /** `begin` gets a head that is new, to tell it of the changes that the database does not have yet. */
  queueHead(queue: Queue, begin: (made: QueueHead) => void): QueueHead {
    const heads = this.#queueHeads.get(queue.workerId) ?? new Map<string, QueueHead>();
    let head = heads.get(queueKey(queue));
    if (!head) {
      head = new QueueHead(queue);
      begin(head);
      this.#queueHeads.set(queue.workerId, heads.set(queueKey(queue), head));
      this.#queues++;
    }
    return head;
  }

  queueHeadsOf(workerId: string): Iterable<QueueHead> {
    return this.#queueHeads.get(workerId)?.values() ?? [];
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
