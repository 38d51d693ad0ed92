import { sql } from "kysely";
import { isOverdue } from "../../core/deadlines.ts";
import type { Task } from "../../core/task.ts";
import type { Vault } from "../encryption/vault.ts";
import type { Connection } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import { openTask } from "../tasks/tasks.ts";
import type { Rows } from "./rows.ts";

/** A worker's waiting tasks, or those of them that certain requesters sent. */
export interface Queue {
  workerId: string;
  from?: string[];
}

export function queueKey({ workerId, from }: Queue): string {
  return from ? `${workerId} from ${from}` : workerId;
}

interface Page extends Required<Queue> {
  after: string;
  now: number;
  limit: number;
}

function waiting({ db }: Connection, { workerId, after, now, limit }: Page) {
  return db
    .selectFrom("tasks")
    .select(["id", "record"])
    .where("worker_id", "=", workerId)
    .where("status", "=", "submitted")
    .where("id", ">", after)
    .where(sql<boolean>`(expires_at <= ${now} or held = 1) is not true`)
    .orderBy("id")
    .limit(limit);
}

const selectWaiting = statement(waiting);
const selectWaitingFrom = statement((connection, page: Page) =>
  // `is true` keeps the planner on the worker's index, which is already in the queue's order.
  waiting(connection, page).where(sql<boolean>`(${connection.oneOf("requester_id", page.from)}) is true`),
);

/** What a head needs of the batch that it reads for. */
interface Reader {
  transaction: Connection;
  vault: Vault;
  now: number;
  tasks: Rows<Task>;
  withParticipants(task: Task): Task;
}

/** The front of a queue: what is stored, with the changes that batches have made since on top. */
export class QueueHead {
  /** Oldest first, once it is sorted. */
  #waiting = new Map<string, Task>();
  #sorted = true;
  #newest = "";
  #loadedTo = "";
  #complete = false;

  constructor(private readonly queue: Queue) {}

  /** The oldest task that can be claimed. If it must read the database, it reads enough for `claims`. */
  async peek(batch: Reader, claims: number): Promise<Task | undefined> {
    for (;;) {
      if (!this.#sorted) this.#waiting = new Map([...this.#waiting].sort(([a], [b]) => (a < b ? -1 : 1)));
      this.#sorted = true;
      const [task] = this.#waiting.values();
      if (!this.#complete && (!task || task.id > this.#loadedTo)) await this.#loadMore(batch, claims);
      else if (task && isOverdue(task, batch.now)) this.#waiting.delete(task.id);
      else return task;
    }
  }

  /** Takes in the latest state of one of the worker's tasks. */
  update(task: Task): void {
    const waits =
      task.status === "submitted" && !task.held && (this.queue.from?.includes(task.requester.id) ?? true);
    if (!waits) return void this.#waiting.delete(task.id);
    if (task.id > this.#newest) this.#newest = task.id;
    else this.#sorted &&= this.#waiting.has(task.id);
    this.#waiting.set(task.id, task);
  }

  async #loadMore(batch: Reader, claims: number): Promise<void> {
    const { transaction, vault, now, tasks } = batch;
    const { workerId, from } = this.queue;
    // One more than is wanted shows whether another waiting worker should be woken.
    const page = { workerId, from: from ?? [], after: this.#loadedTo, now, limit: claims + 1 };
    const rows = await (from ? selectWaitingFrom : selectWaiting)(transaction, page);
    for (const row of rows) {
      const stored = tasks.has(row.id) ? undefined : openTask(vault, row);
      if (stored) tasks.set(row.id, batch.withParticipants(stored));
      const latest = tasks.loaded(row.id);
      if (latest) this.update(latest);
    }
    this.#loadedTo = rows.at(-1)?.id ?? this.#loadedTo;
    this.#complete = rows.length < page.limit;
  }
}
