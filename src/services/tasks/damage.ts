import { IntrayError } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import { taskNotFound } from "../../core/access.ts";
import type { Command } from "../../core/commands.ts";
import type { Actor, Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { serverLane } from "../../store/commits/commit-queue.ts";
import { readTaskColumns, unscheduleTask } from "../../store/tasks/tasks.ts";
import type { Services } from "../services.ts";

/** A failing disk can damage any number of rows, and the log must not grow with each reading of one. */
const mostRemembered = 10_000;

const note = "Its request, or the result of a dependency, is damaged in the server's database.";

/** Ends a task that no worker could do properly. */
export const failAsDamaged: Command = { action: "fail", note, error: { code: "damaged", message: note } };

/** Names each damaged row in the log from now on. Gives the job that keeps a damaged task from holding up others. */
export function damagedTasksJob({ store, commits, log }: Services): () => Promise<boolean> {
  const logged = new Set<string>();
  const toSetAside = new Set<string>();
  store.vault.onDamage = ({ table, key, message }) => {
    if (logged.has(message)) return;
    if (logged.size >= mostRemembered) logged.clear();
    logged.add(message);
    log.error({ table, key }, `${message} It is left out. Run \`intray doctor\` to find any others.`);
    if (table === "tasks") toSetAside.add(key[0] as string);
  };
  return async () => {
    const [id] = toSetAside;
    if (id === undefined) return false;
    await commits.submit({ lane: serverLane, run: (batch) => setAside(batch, id) });
    return toSetAside.delete(id);
  };
}

/** Takes a task off the timers, and fails the tasks that would otherwise wait for it for ever. */
async function setAside(batch: Batch, id: string): Promise<void> {
  await unscheduleTask(batch.transaction, id);
  const event = { type: "ending", ending: { failure: "is damaged in the server's database" } } as const;
  batch.cascades.push({ id: newId(batch.now), accountId: serverLane, sourceId: id, event, after: "" });
}

/** The refusal for a task that could not be read. Only those who take part learn that it is damaged. */
export async function whyUnreadable({ store }: Services, actor: Actor, id: string): Promise<IntrayError> {
  const row = await readTaskColumns(store, id);
  if (!row || ![row.worker_id, row.requester_id, row.account_id].includes(actor.id)) return taskNotFound();
  return new IntrayError(
    "task_damaged",
    "This task's record is damaged in the server's database. The operator can find it with `intray doctor`.",
  );
}

/** As much of a damaged task as its columns tell, which is enough for its owner to erase it. */
export async function damagedTask(batch: Batch, id: string): Promise<Task> {
  const row = await readTaskColumns(batch.transaction, id);
  const requester = row?.requester_id && (await batch.mailboxes.get(row.requester_id));
  if (!row || !requester) throw taskNotFound();
  const known: Partial<Task> = {
    id,
    requester,
    worker: { id: row.worker_id ?? "", accountId: "" },
    status: row.status === "awaiting_auth" ? "awaiting_input" : row.status,
    authRequired: row.status === "awaiting_auth" || undefined,
    deleted: row.worker_id === null ? { at: 0, by: "" } : undefined,
    revision: 1,
    bytes: 0,
  };
  return known as Task;
}
