import { isFinished } from "../../contract/statuses.ts";
import {
  cancelsSubtasks,
  countOpenSubtask,
  isReady,
  passedDownCancellation,
  settle,
} from "../../core/chains.ts";
import { server, type Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { linksTo } from "../../store/tasks/links.ts";
import type { Services } from "../services.ts";
import { applyCommand, currentTask } from "./writes.ts";

/**
 * Releases or fails dependents and cancels subtasks, and then theirs. This happens in the transaction
 * of the change that caused it, so it survives a crash and happens once.
 */
export async function applyConsequences(services: Services, batch: Batch): Promise<void> {
  for (let done = 0; done < batch.changes.length; ) {
    const wave = batch.changes.slice(done);
    done = batch.changes.length;
    const ended = new Map<string, Task>();
    const cancelled = new Set<string>();
    for (const change of wave) {
      const { task, event } = change;
      if (task.status === "blocked" && isReady(task)) {
        await release(services, batch, task.id);
      }
      if (task.lineage && event && isFinished(task.status)) {
        const parent = await remaining(batch, task.lineage.parentId);
        if (parent && !isFinished(parent.status)) await batch.apply(countOpenSubtask(parent, -1, batch));
      }
      if (!task.linked || !event) continue;
      if (isFinished(task.status)) ended.set(task.id, task);
      if (cancelsSubtasks(change)) cancelled.add(task.id);
    }
    if (ended.size + cancelled.size > 0) await followLinks(services, batch, ended, cancelled);
  }
}

async function followLinks(
  services: Services,
  batch: Batch,
  ended: Map<string, Task>,
  cancelled: Set<string>,
): Promise<void> {
  const ids = [...ended.keys(), ...cancelled];
  const links = await linksTo(batch.transaction, { ids, limit: Number.MAX_SAFE_INTEGER });
  for (const { task_id, kind } of links) if (kind !== "follow-up") batch.tasks.want(task_id);
  // A finished subtask cannot be cancelled, but work that it handed on may still be running.
  const passedOver = new Set<string>();
  for (const { source_id, kind, task_id } of links) {
    const dependency = kind === "dependent" && ended.get(source_id);
    if (dependency) await settleDependent(services, batch, task_id, dependency);
    if (kind === "subtask" && cancelled.has(source_id)) {
      const subtask = await remaining(batch, task_id);
      if (subtask && !isFinished(subtask.status)) {
        await applyCommand(services, batch, subtask, { actor: server, command: passedDownCancellation });
      } else if (subtask?.linked) passedOver.add(task_id);
    }
  }
  if (passedOver.size > 0) await followLinks(services, batch, new Map(), passedOver);
}

export async function settleDependent(
  services: Services,
  batch: Batch,
  id: string,
  ended: Task,
): Promise<void> {
  const dependent = await remaining(batch, id);
  if (dependent?.status !== "blocked") return;
  const effect = settle(dependent, ended, batch);
  if ("task" in effect) await batch.apply(effect);
  else await applyCommand(services, batch, dependent, { actor: server, command: effect });
}

async function release(services: Services, batch: Batch, id: string): Promise<void> {
  const task = await remaining(batch, id);
  if (task?.status !== "blocked") return;
  await applyCommand(services, batch, task, { actor: server, command: { action: "release" } });
}

/** Undefined if this batch has erased it. */
async function remaining(batch: Batch, id: string): Promise<Task | undefined> {
  return (await batch.tasks.get(id)) && currentTask(batch, id);
}
