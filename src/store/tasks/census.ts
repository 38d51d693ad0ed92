import { type Status, unfinishedStatuses } from "../../contract/statuses.ts";
import type { Connection } from "../engines/engine.ts";
import { statusColumns } from "./task-lists.ts";

export interface Census {
  tasks: number;
  bytes: number;
  unfinished: Map<Status, number>;
  nextDue?: number;
}

/** Reads counters and the indexes' unfinished tasks, so it costs nothing for the finished ones. */
export async function takeCensus({ db, oneOf }: Connection): Promise<Census> {
  const totals = await db
    .selectFrom("usage")
    .select(({ fn }) => [fn.sum("tasks").as("tasks"), fn.sum("bytes").as("bytes")])
    .executeTakeFirst();
  const due = await db
    .selectFrom("tasks")
    .select("due_at")
    .where("due_at", "is not", null)
    .orderBy("due_at")
    .limit(1)
    .executeTakeFirst();

  const unfinished = new Map<Status, number>();
  for (const status of unfinishedStatuses) {
    const counted = await db
      .selectFrom("tasks")
      .select(({ fn }) => fn.countAll().as("count"))
      .where("worker_id", "in", db.selectFrom("mailboxes").select("id"))
      .where(oneOf("status", statusColumns({ statuses: [status] })))
      .executeTakeFirst();
    unfinished.set(status, Number(counted?.count));
  }
  return {
    tasks: Number(totals?.tasks),
    bytes: Number(totals?.bytes),
    unfinished,
    nextDue: due?.due_at ?? undefined,
  };
}
