import type { Transaction } from "../engines/engine.ts";
import type { Migration, Rewrite } from "./migration.ts";

const day = 24 * 60 * 60 * 1000;
const finished = ["completed", "failed", "rejected", "cancelled", "expired"];
const waitingForPerson = ["awaiting_approval", "awaiting_input", "interrupted"];

/** The parts of a task's record in schema 1 that this step reads. */
interface Task {
  id: string;
  requester: { id: string; accountId: string };
  status: string;
  updatedAt: number;
  expiresAt: number | null;
  lease?: { until?: number };
  lastDecision?: string;
  deleted?: { at: number; by: string };
  dependencies?: { outcome?: number }[];
  lineage?: { parentId: string; rootId: string };
  linked?: object;
}

/** Adds new tables, tells default deadlines from chosen ones, leaves retention to plans, and starts the uptime. */
export async function toSchema2(migration: Migration): Promise<void> {
  const { transaction } = migration;
  const run = async (...statements: string[]): Promise<void> => {
    for (const statement of statements) await transaction.query(statement, []);
  };
  await run(
    "alter table accounts add column plan_changed_at bigint",
    "alter table accounts add column restored_at bigint",
    "alter table usage add column file_bytes bigint not null default 0",
    "update usage set file_bytes = (select file_bytes from accounts where id = usage.account_id)",
    "alter table accounts drop column file_bytes",
    `create table cascades (account_id sorted_text not null, id sorted_text not null, progress text not null,
      primary key (account_id, id))`,
    `create table costs (account_id sorted_text not null references accounts on delete cascade,
      day integer not null, mailbox_id sorted_text not null, input_tokens bigint, output_tokens bigint,
      cost_microdollars bigint, primary key (account_id, day, mailbox_id))`,
    `create table file_shares (file_id sorted_text not null references files on delete cascade,
      task_id sorted_text not null, primary key (file_id, task_id))`,
    "create index file_shares_by_task_id on file_shares (task_id)",
    `create table logs (task_id sorted_text not null,
      account_id sorted_text not null references accounts on delete cascade, last_sequence bigint not null,
      bytes bigint not null, start_sequence bigint not null, start_bytes bigint not null, line bytea not null,
      primary key (task_id))`,
    "create index logs_by_account_id on logs (account_id)",
    `create table log_chunks (task_id sorted_text not null references logs on delete cascade,
      sequence bigint not null, count integer not null, bytes integer not null, request_key sorted_text not null,
      fingerprint text not null, entries bytea not null, primary key (task_id, sequence))`,
    "create unique index log_chunks_by_task_id_request_key on log_chunks (task_id, request_key)",
    `create table pauses (mailbox_id sorted_text not null references mailboxes on delete cascade,
      pause bytea not null, primary key (mailbox_id))`,
    "alter table tasks add column account_id sorted_text",
    "alter table tasks add column expires_at bigint",
    "alter table tasks add column retained_from bigint",
    "alter table tasks add column held integer",
  );
  await migration.rewriteRecords<Task>({ name: "tasks", key: ["id"], sealed: "record" }, (task) =>
    finished.includes(task.status) ? rewriteFinished(task) : rewriteUnfinished(transaction, task),
  );
  await run(
    "create index tasks_by_expires_at on tasks (expires_at) where expires_at is not null",
    "create index tasks_by_account_id_retained_from on tasks (account_id, retained_from) where retained_from is not null",
    "create index tasks_by_account_id_id on tasks (account_id, id) where held is not null",
  );
  await startUptime(transaction);
}

function rewriteFinished({ requester, deleted, lastDecision, expiresAt }: Task): Rewrite {
  const discarded = deleted?.by === requester.id && !lastDecision;
  return {
    columns: {
      due_at: null,
      account_id: discarded ? null : requester.accountId,
      retained_from: deleted ? Math.max(deleted.at, expiresAt ?? 0) : expiresAt,
    },
  };
}

async function rewriteUnfinished(transaction: Transaction, task: Task): Promise<Rewrite> {
  const openSubtasks = (task.linked && (await countOpenSubtasks(transaction, task.id))) || undefined;
  const waits =
    openSubtasks ||
    waitingForPerson.includes(task.status) ||
    task.dependencies?.some(({ outcome }) => outcome === undefined);
  const defaultDeadline = hasDefaultDeadline(task)
    ? { at: task.expiresAt as number, pausedAt: waits ? task.updatedAt : undefined }
    : undefined;
  const expiresAt = defaultDeadline ? null : task.expiresAt;
  const due = [task.lease?.until, waits ? undefined : defaultDeadline?.at].filter((at) => at !== undefined);
  return {
    record: { ...task, expiresAt, defaultDeadline, openSubtasks },
    columns: {
      due_at: due.length > 0 ? Math.min(...due) : null,
      account_id: task.requester.accountId,
      expires_at: expiresAt,
    },
  };
}

/**
 * Schema 1 did not record who set a deadline. The default was exactly one day after the task's creation,
 * and a subtask took the deadline of the top of its tree if that was earlier. An id begins with its time.
 */
function hasDefaultDeadline({ id, lineage, expiresAt }: Task): boolean {
  const ids = lineage ? [id, lineage.parentId, lineage.rootId] : [id];
  return ids.some((one) => expiresAt === Number.parseInt(one.slice(0, 12), 16) + day);
}

async function countOpenSubtasks({ db }: Transaction, id: string): Promise<number> {
  const subtasks = await db
    .selectFrom("links")
    .innerJoin("tasks", "tasks.id", "task_id")
    .select("status")
    .where("source_id", "=", id)
    .where("kind", "=", "subtask")
    .execute();
  return subtasks.filter(({ status }) => !finished.includes(status)).length;
}

/** Leases and deadlines were times of day, so the uptime starts at the time when a server last ran. */
async function startUptime({ db }: Transaction): Promise<void> {
  const aliveAt = await db
    .deleteFrom("meta")
    .where("name", "=", "alive_at")
    .returning("value")
    .executeTakeFirst();
  if (!aliveAt) return;
  const uptime = Number(aliveAt.value);
  const clock = { uptime, offset: 0, trustedOffset: 0, trial: { since: uptime, lowestOffset: 0 } };
  await db
    .insertInto("meta")
    .values({ name: "clock", value: JSON.stringify(clock) })
    .execute();
}
