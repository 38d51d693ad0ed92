import { sql } from "kysely";
import type { Task } from "../../core/task.ts";
import type { Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import { statusColumn } from "./tasks.ts";

const addToSizes = statement(({ db, engine }, { rows }: { rows: string }) => {
  const each = sql.raw(engine === "sqlite" ? "json_each" : "json_array_elements");
  return (
    db
      .insertInto("queue_sizes")
      .columns(["worker_id", "requester_id", "status", "tasks"])
      // SQLite needs the `where` to tell `on conflict` from a join.
      .expression(
        sql`select value->>0, value->>1, value->>2, cast(value->>3 as bigint) from ${each}(${rows}) where true`,
      )
      .onConflict((conflict) =>
        conflict
          .columns(["worker_id", "requester_id", "status"])
          .doUpdateSet({ tasks: sql`queue_sizes.tasks + excluded.tasks` }),
      )
  );
});

/** One batch's net effect on the number of tasks in each queue, by requester and status. */
export class QueueSizes {
  readonly #rows = new Map<string, [worker: string, requester: string, status: string, change: number]>();

  count(task: Task | undefined, change: 1 | -1): void {
    if (!task || task.deleted) return;
    const [worker, requester, status] = [task.worker.id, task.requester.id, statusColumn(task)];
    const row = this.#rows.get(worker + requester + status);
    if (row) row[3] += change;
    else this.#rows.set(worker + requester + status, [worker, requester, status, change]);
  }

  async save(transaction: Transaction): Promise<void> {
    const rows = [...this.#rows.values()].filter((row) => row[3] !== 0);
    if (rows.length > 0) await addToSizes(transaction, { rows: JSON.stringify(rows) });
  }
}
