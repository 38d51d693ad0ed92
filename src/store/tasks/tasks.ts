import { sql } from "kysely";
import { limits } from "../../contract/limits.ts";
import { isFinished } from "../../contract/statuses.ts";
import { keptByRequester } from "../../core/access.ts";
import { nextDueAction } from "../../core/deadlines.ts";
import { isDiscarded, retainedFrom } from "../../core/retention.ts";
import type { Task } from "../../core/task.ts";
import type { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

type TaskRow = Tables["tasks"];

export function statusColumn({ status, authRequired }: Task): TaskRow["status"] {
  return authRequired ? "awaiting_auth" : status;
}

export function taskRow(vault: Vault, task: Task): TaskRow {
  const { contextId } = task.details;
  const finished = isFinished(task.status);
  return {
    id: task.id,
    worker_id: task.deleted ? null : task.worker.id,
    requester_id: keptByRequester(task) ? task.requester.id : null,
    status: statusColumn(task),
    updated_at: task.updatedAt,
    due_at: nextDueAction(task)?.at ?? null,
    context: contextId === undefined ? null : vault.fingerprint(contextId),
    record: vault.seal(["tasks", task.id], task),
    account_id: isDiscarded(task) ? null : task.requester.accountId,
    expires_at: finished ? null : task.expiresAt,
    retained_from: finished ? retainedFrom(task, task.expiresAt) : null,
    held: task.held ? 1 : null,
  };
}

/** Undefined if the record is damaged. */
export function openTask(vault: Vault, { id, record }: Pick<TaskRow, "id" | "record">): Task | undefined {
  return vault.tryOpen(["tasks", id], record);
}

const selectTasks = statement(({ db, oneOf }, { ids }: { ids: string[] }) =>
  db.selectFrom("tasks").select(["id", "record"]).where(oneOf("id", ids)),
);

/** In the order of the ids, leaving out any that do not exist or are damaged. */
export async function readTasks(connection: Connection, vault: Vault, ids: string[]): Promise<Task[]> {
  const rows = new Map((await selectTasks(connection, { ids })).map((row) => [row.id, row]));
  return ids.flatMap((id) => {
    const row = rows.get(id);
    return (row && openTask(vault, row)) ?? [];
  });
}

const selectSizes = statement(({ db, oneOf }, { ids }: { ids: string[] }) =>
  db
    .selectFrom("tasks")
    .select(["id", sql<number>`length(record)`.as("bytes")])
    .where(oneOf("id", ids)),
);

/** The first of these tasks whose records fit in a page together, and always at least one. */
export async function idsThatFit(connection: Connection, ids: string[]): Promise<string[]> {
  if (ids.length <= 1) return ids;
  const sizes = new Map((await selectSizes(connection, { ids })).map(({ id, bytes }) => [id, bytes]));
  let bytes = 0;
  return ids.filter((id, index) => {
    bytes += sizes.get(id) ?? 0;
    return index === 0 || bytes <= limits.pageBytes;
  });
}

const selectTask = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom("tasks").select("record").where("id", "=", id),
);

export async function findTask(connection: Connection, vault: Vault, id: string): Promise<Task | undefined> {
  const [row] = await selectTask(connection, { id });
  return row && openTask(vault, { id, record: row.record });
}

/** What is known of a task without its record. */
export type TaskColumns = Pick<TaskRow, "id" | "worker_id" | "requester_id" | "account_id" | "status">;

export function readTaskColumns({ db }: Connection, id: string): Promise<TaskColumns | undefined> {
  return db
    .selectFrom("tasks")
    .select(["id", "worker_id", "requester_id", "account_id", "status"])
    .where("id", "=", id)
    .executeTakeFirst();
}

/** Takes a damaged task out of every timer's way. Its bytes stay, in case they can be repaired. */
export function unscheduleTask({ update }: Transaction, id: string): Promise<void> {
  return update("tasks", [{ id, due_at: null, expires_at: null, retained_from: null, held: null }]);
}

const selectNewestId = statement(({ db }) =>
  db.selectFrom("tasks").select("id").orderBy("id", "desc").limit(1),
);

export async function newestTaskId(connection: Connection): Promise<string> {
  return (await selectNewestId(connection, {}))[0]?.id ?? "";
}

function selectDueBy(column: "due_at" | "expires_at") {
  return statement(({ db }, { time, limit }: { time: number; limit: number }) =>
    db.selectFrom("tasks").select("id").where(column, "<=", time).orderBy(column).limit(limit),
  );
}

/** Tasks whose lease or default deadline has ended by an uptime. */
export const tasksDue = selectDueBy("due_at");

/** Tasks whose chosen deadline has passed by a time of day. */
export const tasksOverdue = selectDueBy("expires_at");
