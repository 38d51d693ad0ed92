import { sql } from "kysely";
import { idPrefix } from "../../contract/ids.ts";
import { outcomeRevision } from "../../core/chains.ts";
import type { Task } from "../../core/task.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import { releaseFiles } from "../files/files.ts";

/** Erases tasks, apart from the result and files of one that a dependent still needs. Those go with the last. */
export async function eraseTasks(transaction: Transaction, tasks: Task[]): Promise<void> {
  const { db, oneOf } = transaction;
  const ids = tasks.map(({ id }) => id);
  await Promise.all([
    db.deleteFrom("tasks").where(oneOf("id", ids)).execute(),
    db.deleteFrom("events").where(oneOf("task_id", ids)).execute(),
    db.deleteFrom("links").where(oneOf("task_id", ids)).execute(),
  ]);

  const leavesOutcome = new Map(
    tasks.filter((task) => task.linked && outcomeRevision(task)).map((task) => [task.id, task]),
  );
  const sources = tasks.flatMap(({ dependencies = [] }) => dependencies.map(({ id }) => id));
  const erasedNow = new Set(ids);
  const earlier = sources.filter((id) => !erasedNow.has(id));
  const needed = await stillNeeded(transaction, [...leavesOutcome.keys(), ...earlier]);
  for (const [id, task] of leavesOutcome) {
    if (!needed.has(id)) continue;
    await db
      .deleteFrom("contents")
      .where("task_id", "=", id)
      .where("revision", "<>", outcomeRevision(task))
      .execute();
  }

  const gone = [...ids, ...earlier].filter((id) => !needed.has(id));
  await Promise.all([
    db.deleteFrom("contents").where(oneOf("task_id", gone)).execute(),
    releaseFiles(transaction, gone),
  ]);
}

/** Those of the tasks that still exist, or still have a dependent. */
async function stillNeeded({ db, engine }: Transaction, ids: string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const distinct = [...new Set(ids)];
  const each =
    engine === "sqlite" ? sql`json_each(${distinct})` : sql`unnest(${distinct}::text[]) as each (value)`;
  const { rows } = await sql<{ value: string }>`select value from ${each}
    where exists (select 1 from tasks where tasks.id = value)
    or exists (select 1 from links where source_id = value and kind = 'dependent')`.execute(db);
  return new Set(rows.map(({ value }) => value));
}

/** The request keys of deleted tasks are kept in `events`, under this prefix and the time of the deletion. */
const keptKeys = "key of a deleted task ";

/** Lets the key that created a task outlast it, so that a late retry does not have the work done again. */
export async function keepCreatingKey({ db }: Transaction, taskId: string, now: number): Promise<void> {
  await db
    .updateTable("events")
    .set({ task_id: keptKeys + idPrefix(now) + taskId, note: null })
    .where("task_id", "=", taskId)
    .where("revision", "=", 1)
    .where("request_key", "is not", null)
    .execute();
}

const selectKeptKeys = statement(({ db }, { before, limit }: { before: string; limit: number }) =>
  db
    .selectFrom("events")
    .select("task_id")
    .where("task_id", ">", keptKeys)
    .where("task_id", "<", before)
    .limit(limit),
);

export async function oldKeptKeys(connection: Connection, before: number, limit: number): Promise<string[]> {
  const rows = await selectKeptKeys(connection, { before: keptKeys + idPrefix(before), limit });
  return rows.map(({ task_id }) => task_id);
}

export async function eraseKeptKeys({ db, oneOf }: Transaction, ids: string[]): Promise<void> {
  await db.deleteFrom("events").where(oneOf("task_id", ids)).execute();
}
