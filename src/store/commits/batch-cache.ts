import { MiB } from "../../contract/limits.ts";
import type { Task } from "../../core/task.ts";
import type { AccountUsage } from "../accounts/usage.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import type { StoredMailbox } from "../mailboxes/mailboxes.ts";
import { type Queue, QueueHead, queueKey } from "./queue-head.ts";

const mostRows = 1000;
const mostBytes = 16 * MiB;

/**
 * The rows that one batch leaves for the next, which saves reading and decrypting them again. Nobody has to
 * invalidate it: any change to the database, other than a batch's own flush, makes the queue start a new one.
 */
export class BatchCache {
  readonly tasks = new Map<string, Task | undefined>();
  readonly usage = new Map<string, AccountUsage | undefined>();
  readonly mailboxes = new Map<string, StoredMailbox | undefined>();
  readonly pairings = new Map<string, true | undefined>();
  /** Empty if there are no tasks, and unset if it has not been read. */
  newestTaskId?: string;
  /** All that its batches have read and written, which is more than it can be holding. */
  bytes = 0;
  readonly #answers = new Map<unknown, unknown>();
  /** By worker, and then by choice of requesters. */
  readonly #queueHeads = new Map<string, Map<string, QueueHead>>();
  #queues = 0;
  #changes?: number;

  isCurrent(transaction: Transaction): boolean {
    return this.#changes === transaction.changes();
  }

  /** Says that the rows match the database as it is now. */
  markCurrent(transaction: Transaction): this {
    this.#changes = transaction.changes();
    return this;
  }

  isFull(): boolean {
    const rows = Math.max(this.tasks.size, this.mailboxes.size, this.pairings.size, this.#queues);
    return rows > mostRows || this.bytes > mostBytes;
  }

  /** A head that is new is first given to `catchUp`, to be told of changes that the database does not have yet. */
  queueHead(queue: Queue, catchUp: (made: QueueHead) => void): QueueHead {
    const heads = this.#queueHeads.get(queue.workerId) ?? new Map<string, QueueHead>();
    let head = heads.get(queueKey(queue));
    if (!head) {
      head = new QueueHead(queue);
      catchUp(head);
      this.#queueHeads.set(queue.workerId, heads.set(queueKey(queue), head));
      this.#queues++;
    }
    return head;
  }

  queueHeadsOf(workerId: string): Iterable<QueueHead> {
    return this.#queueHeads.get(workerId)?.values() ?? [];
  }

  /** Remembers the answer to a query about tables that a flush does not write. */
  async memoise<Answer>(
    query: (connection: Connection) => Promise<Answer>,
    transaction: Transaction,
  ): Promise<Answer> {
    if (!this.isCurrent(transaction) || !this.#answers.has(query))
      this.#answers.set(query, await query(transaction));
    return this.#answers.get(query) as Answer;
  }
}
