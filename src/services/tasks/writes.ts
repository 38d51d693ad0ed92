import { stringify } from "safe-stable-stringify";
import { IntrayError } from "../../contract/errors.ts";
import { canRead, taskNotFound } from "../../core/access.ts";
import type { Command, Situation } from "../../core/commands.ts";
import { decide, expiryIfOverdue } from "../../core/lifecycle.ts";
import type { Actor, Participant, Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { type Receipt, type RequestKey, storedKey } from "../../store/tasks/events.ts";
import type { Services } from "../services.ts";

/** What a write did: the task as it now is, and the revision that the request made. */
export interface Outcome {
  task: Task;
  appliedRevision: number;
  duplicate: boolean;
}

/** `meaning` is the validated request, so key order, spacing and the spelling of times make no difference. */
export function requestKey(
  { store }: Services,
  sender: { id: string },
  key: string,
  meaning: unknown[],
): RequestKey {
  return {
    key: storedKey(store.vault, sender.id, key),
    fingerprint: store.vault.fingerprint(stringify(meaning)),
  };
}

/**
 * The first step of every keyed write: if the key is spent, the answer is what it was spent on. That shows
 * the task as it is now, so `reader` must still be allowed to read it.
 */
export async function replay(
  batch: Batch,
  reader: Actor,
  spent?: RequestKey,
): Promise<(Outcome & { receipt: Receipt }) | undefined> {
  const receipt = spent && (await batch.receipts.get(spent.key));
  if (!receipt) return undefined;
  if (receipt.fingerprint !== spent.fingerprint) {
    throw new IntrayError(
      "idempotency_conflict",
      "You used this request key for a different request. Send that one unchanged to retry it, or use a new key.",
    );
  }
  const task = await batch.tasks.get(receipt.taskId);
  // Whoever deleted a task learns nothing new from it, since it has not changed since.
  if (!task || !(canRead(reader, task) || task.deleted?.by === reader.id)) {
    throw new IntrayError(
      "task_not_found",
      "This request was carried out before, and its task has since been deleted. Use a new key for new work.",
    );
  }
  return {
    task: await currentTask(batch, receipt.taskId),
    appliedRevision: receipt.revision,
    duplicate: true,
    receipt,
  };
}

/** The task, expired first if its deadline has passed. */
export async function currentTask(batch: Batch, id: string): Promise<Task> {
  const task = await batch.tasks.get(id);
  if (!task) throw taskNotFound();
  const expired = expiryIfOverdue(task, batch);
  if (expired) await batch.apply(expired);
  return expired?.task ?? task;
}

export async function situation(
  { plans }: Services,
  batch: Batch,
  actor: Actor,
  requester: Participant,
): Promise<Situation> {
  const usage = await batch.usage.get(requester.accountId);
  if (!usage) throw taskNotFound();
  return { actor, now: batch.now, uptime: batch.uptime, plan: plans[usage.plan], usage };
}

/** Runs one command on a task that the batch holds. */
export async function applyCommand(
  services: Services,
  batch: Batch,
  task: Task,
  { actor, command, spent }: Pick<TaskCommand, "actor" | "command" | "spent">,
): Promise<Outcome> {
  const around = await situation(services, batch, actor, task.requester);
  if (task.lineage && command.action === "extend") {
    around.latestDeadline = (await batch.tasks.get(task.lineage.parentId))?.expiresAt ?? undefined;
  }
  const change = decide(task, command, around);
  if (!change) {
    const decided = command.action === "cancel" ? undefined : task.approval?.decided;
    return { task, appliedRevision: decided?.revision ?? task.revision, duplicate: true };
  }
  await batch.apply(change, spent);
  return { task: change.task, appliedRevision: change.task.revision, duplicate: false };
}

export interface TaskCommand {
  actor: Actor;
  taskId: string;
  command: Command;
  spent?: RequestKey;
  /** Finds the task, for a view that may reach fewer tasks than its caller can. It runs after the key's look-up. */
  find?(batch: Batch, id: string): Promise<Task>;
}

export function commandTask(services: Services, order: TaskCommand): Promise<Outcome> {
  const { actor, taskId, spent, find = currentTask } = order;
  return services.commits.submit({
    prepare(batch) {
      batch.tasks.want(taskId);
      if (spent) batch.receipts.want(spent.key);
    },
    run: async (batch) =>
      (await replay(batch, actor, spent)) ?? applyCommand(services, batch, await find(batch, taskId), order),
  });
}

/** Few enough that no request waits long behind background work. */
export const tasksInOneWrite = 32;

/**
 * Acts on tasks that were found without the write lock. Each is read again under it, so that with several
 * servers the work is still done once. Gives the number that still exist and can be read.
 */
export async function changeEachTask(
  { commits }: Services,
  ids: string[],
  act: (batch: Batch, task: Task) => Promise<unknown>,
): Promise<number> {
  if (ids.length === 0) return 0;
  return commits.submit({
    prepare(batch) {
      for (const id of ids) batch.tasks.want(id);
    },
    async run(batch) {
      let found = 0;
      for (const id of ids) {
        if (!(await batch.tasks.get(id))) continue;
        await act(batch, await currentTask(batch, id));
        found++;
      }
      return found;
    },
  });
}
