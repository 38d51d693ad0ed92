import { stringify } from "safe-stable-stringify";
import { IntrayError } from "../../contract/errors.ts";
import { canRead, taskNotFound } from "../../core/access.ts";
import type { Command, Situation } from "../../core/commands.ts";
import { decide, expiryIfOverdue } from "../../core/lifecycle.ts";
import type { Actor, Participant, Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { laneOf, serverLane } from "../../store/commits/commit-queue.ts";
import { type Receipt, type RequestKey, storedKey } from "../../store/tasks/events.ts";
import type { Services } from "../services.ts";

/** What a write did: the task as it now is, and the revision that the request made. */
export interface Outcome {
  task: Task;
  appliedRevision: number;
  duplicate: boolean;
}

/** `meaning` is the validated request, so key order, spacing and the spelling of times make no difference. */
export function keyOfRequest(
  { store }: Services,
  sender: { id: string },
  sent: string,
  meaning: unknown[],
): RequestKey {
  return {
    key: storedKey(store.vault, sender.id, sent),
    fingerprint: store.vault.fingerprint(stringify(meaning)),
  };
}

/**
 * The first step of every keyed write: if the key has been used, the answer is that of its first use. That shows
 * the task as it is now, so `reader` must still be allowed to read it.
 */
export async function replay(
  batch: Batch,
  reader: Actor,
  key?: RequestKey,
): Promise<(Outcome & { receipt: Receipt }) | undefined> {
  const receipt = key && (await batch.receipts.get(key.key));
  if (!receipt) return undefined;
  if (receipt.fingerprint !== key.fingerprint) {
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

/** The task, expired first if its deadline has passed. Undefined if it does not exist or is damaged. */
export async function taskIfAny(batch: Batch, id: string): Promise<Task | undefined> {
  const task = await batch.tasks.get(id);
  const expired = task && expiryIfOverdue(task, batch);
  if (expired) await batch.apply(expired);
  return expired?.task ?? task;
}

export async function currentTask(batch: Batch, id: string): Promise<Task> {
  const task = await taskIfAny(batch, id);
  if (!task) throw taskNotFound();
  return task;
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
  { actor, command: given, key }: Pick<TaskCommand, "actor" | "command" | "key">,
): Promise<Outcome> {
  const command = typeof given === "function" ? given(task) : given;
  const around = await situation(services, batch, actor, task.requester);
  if (task.lineage && command.action === "extend") {
    around.latestDeadline = (await batch.tasks.get(task.lineage.parentId))?.expiresAt ?? undefined;
  }
  const change = decide(task, command, around);
  if (!change) {
    const decided = command.action === "cancel" ? undefined : task.approval?.decided;
    return { task, appliedRevision: decided?.revision ?? task.revision, duplicate: true };
  }
  await batch.apply(change, key);
  return { task: change.task, appliedRevision: change.task.revision, duplicate: false };
}

export interface TaskCommand {
  actor: Actor;
  taskId: string;
  /** A function, where the task's status decides what is meant. */
  command: Command | ((task: Task) => Command);
  key?: RequestKey;
  /** Loads the task, for a view that may reach fewer tasks than its caller can. It runs after the key's look-up. */
  load?(batch: Batch, id: string): Promise<Task>;
}

export function commandTask(services: Services, order: TaskCommand): Promise<Outcome> {
  const { actor, taskId, key, load = currentTask } = order;
  return services.commits.submit({
    lane: laneOf(actor),
    prepare(batch) {
      batch.tasks.want(taskId);
      if (key) batch.receipts.want(key.key);
    },
    run: async (batch) =>
      (await replay(batch, actor, key)) ?? applyCommand(services, batch, await load(batch, taskId), order),
  });
}

/** How many tasks a background job takes up at a time. */
export const tasksAtOnce = 64;

/**
 * Acts on tasks that were found without the write lock. Each is read again under it, so that with several
 * servers the work is still done once. Gives the number that still exist and can be read.
 */
export async function changeEachTask(
  { commits }: Services,
  ids: string[],
  act: (batch: Batch, task: Task) => Promise<unknown>,
  lane = serverLane,
): Promise<number> {
  const writes = ids.map((id) =>
    commits.submit({
      lane,
      prepare: (batch) => batch.tasks.want(id),
      async run(batch) {
        const task = await taskIfAny(batch, id);
        if (task) await act(batch, task);
        return task !== undefined;
      },
    }),
  );
  return (await Promise.all(writes)).filter(Boolean).length;
}

export type { RequestKey };
