import { sql } from "kysely";
import { isOverdue } from "../core/schedule.ts";
import type { Task } from "../core/task.ts";
import type { Batch } from "./batch.ts";
import type { Connection } from "./engine.ts";
import { statement } from "./statement.ts";
import { openTask } from "./tasks.ts";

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
    .where(sql<boolean>`(due_at <= ${now}) is not true`)
    .orderBy("id")
    .limit(limit);
}

const selectWaiting = statement(waiting);
const selectWaitingFrom = statement((connection, page: Page) =>
  // `is true` keeps the planner on the worker's index, which is already in the queue's order.
  waiting(connection, page).where(sql<boolean>`(${connection.oneOf("requester_id", page.from)}) is true`),
);

/** The front of a queue as one batch sees it: what is stored, with the batch's own changes on top. */
export class QueueHead {
  /** How many claims the batch holds for this queue. */
  wanted = 0;
  #candidates: string[] = [];
  #loadedTo = "";
  #complete = false;

  constructor(
    private readonly batch: Batch,
    private readonly queue: Queue,
  ) {}

  /** The oldest task that can be claimed. */
  async peek(): Promise<Task | undefined> {
    for (;;) {
      const id = this.#candidates[0];
      if (!this.#complete && (id === undefined || id > this.#loadedTo)) {
        await this.#loadMore();
        continue;
      }
      if (id === undefined) return undefined;
      const task = await this.batch.tasks.get(id);
      if (task && this.#holds(task)) return task;
      this.#candidates.shift();
    }
  }

  /** Hears of a task that the batch has just put on a queue. */
  offer(task: Task): void {
    if (!this.#holds(task)) return;
    const outOfOrder = task.id < (this.#candidates.at(-1) ?? "");
    this.#candidates.push(task.id);
    if (outOfOrder) this.#candidates.sort();
  }

  #holds(task: Task): boolean {
    const { workerId, from } = this.queue;
    return (
      task.status === "submitted" &&
      task.worker.id === workerId &&
      (from?.includes(task.requester.id) ?? true) &&
      !isOverdue(task, this.batch.now)
    );
  }

  async #loadMore(): Promise<void> {
    const { transaction, vault, now, tasks } = this.batch;
    const { workerId, from } = this.queue;
    // One more than is wanted shows whether another waiting worker should be woken.
    const page = { workerId, from: from ?? [], after: this.#loadedTo, now, limit: this.wanted + 1 };
    const rows = await (from ? selectWaitingFrom : selectWaiting)(transaction, page);
    for (const row of rows) {
      if (!tasks.has(row.id)) tasks.set(row.id, this.batch.withParticipants(openTask(vault, row)));
      this.#candidates.push(row.id);
      this.#loadedTo = row.id;
    }
    this.#candidates.sort();
    this.#complete = rows.length < page.limit;
  }
}
