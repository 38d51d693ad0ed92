import { keptByRequester } from "../core/access.ts";
import { nextDuty } from "../core/schedule.ts";
import type { Task } from "../core/task.ts";
import type { Connection } from "./engine.ts";
import type { Tables } from "./schema/index.ts";
import { statement } from "./statement.ts";
import type { Vault } from "./vault.ts";

type TaskRow = Tables["tasks"];

export function statusColumn({ status, authRequired }: Task): TaskRow["status"] {
  return authRequired ? "awaiting_auth" : status;
}

export function taskRow(vault: Vault, task: Task): TaskRow {
  const { contextId } = task.details;
  return {
    id: task.id,
    worker_id: task.deleted ? null : task.worker.id,
    requester_id: keptByRequester(task) ? task.requester.id : null,
    status: statusColumn(task),
    updated_at: task.updatedAt,
    due_at: nextDuty(task)?.at ?? null,
    context: contextId === undefined ? null : vault.fingerprint(contextId),
    record: vault.seal(["tasks", task.id], task),
  };
}

export function openTask(vault: Vault, { id, record }: Pick<TaskRow, "id" | "record">): Task {
  return vault.open(["tasks", id], record);
}

const selectTasks = statement(({ db, oneOf }, { ids }: { ids: string[] }) =>
  db.selectFrom("tasks").select(["id", "record"]).where(oneOf("id", ids)),
);

/** In the order of the ids, leaving out any that do not exist. */
export async function readTasks(connection: Connection, vault: Vault, ids: string[]): Promise<Task[]> {
  const rows = new Map((await selectTasks(connection, { ids })).map((row) => [row.id, row]));
  return ids.flatMap((id) => {
    const row = rows.get(id);
    return row ? openTask(vault, row) : [];
  });
}

const selectTask = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom("tasks").select("record").where("id", "=", id),
);

export async function findTask(connection: Connection, vault: Vault, id: string): Promise<Task | undefined> {
  const [row] = await selectTask(connection, { id });
  return row && openTask(vault, { id, record: row.record });
}

const selectDue = statement(({ db }, { now, limit }: { now: number; limit: number }) =>
  db.selectFrom("tasks").select("id").where("due_at", "<=", now).orderBy("due_at").limit(limit),
);

export async function dueTaskIds(connection: Connection, now: number, limit: number): Promise<string[]> {
  return (await selectDue(connection, { now, limit })).map(({ id }) => id);
}

/** Every task whose lease is running is among these, given a time past the longest lease. */
export async function runningTaskIds({ db }: Connection, dueBy: number): Promise<string[]> {
  const rows = await db
    .selectFrom("tasks")
    .select("id")
    .where("due_at", "<=", dueBy)
    .where("status", "in", ["working", "cancel_requested"])
    .execute();
  return rows.map(({ id }) => id);
}
