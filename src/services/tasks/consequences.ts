import { IntrayError, isOutage } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import { isFinished } from "../../contract/statuses.ts";
import {
  applyEnding,
  cancelsSubtasks,
  countOpenSubtask,
  type Ending,
  endingOf,
  isReady,
  passedDownCancellation,
} from "../../core/chains.ts";
import type { Command } from "../../core/commands.ts";
import { type Change, server, type Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { serverLane } from "../../store/commits/commit-queue.ts";
import {
  type Cascade,
  nextAccountWithCascades,
  nextLinked,
  takeCascades,
} from "../../store/tasks/cascades.ts";
import type { Services } from "../services.ts";
import { applyCommand, taskIfAny } from "./writes.ts";

const cascadesAtOnce = 32;
const linksAtOnce = 128;

/**
 * Does what a batch's changes mean for other tasks: it releases or fails dependents, cancels subtasks, and
 * then does the same for theirs. What does not fit in the batch's budget is stored with it, and later batches
 * finish it. A dependent stays blocked until it is reached, so it is never handed out too soon.
 */
export async function applyConsequences(services: Services, batch: Batch): Promise<void> {
  for (let done = 0; ; ) {
    while (done < batch.changes.length) {
      const changes = batch.changes.slice(done);
      done = batch.changes.length;
      await beginConsequences(services, batch, changes);
    }
    if (batch.cascades.length === 0 || batch.budget.isUsedUp) return;
    await followCascades(services, batch);
  }
}

/** Does the little that must commit with each change itself, and starts a cascade for the rest. */
async function beginConsequences(services: Services, batch: Batch, changes: Change[]): Promise<void> {
  const parentIds: string[] = [];
  for (const change of changes) {
    const { task, event } = change;
    if (task.status === "blocked" && isReady(task) && batch.tasks.loaded(task.id) === task)
      await applyAsServer(services, batch, task, { action: "release" });
    if (event && isFinished(task.status)) {
      if (task.lineage) parentIds.push(task.lineage.parentId);
      if (task.linked?.dependents) startCascade(batch, task, endingOf(task));
    }
    if (task.linked && cancelsSubtasks(change)) startCascade(batch, task);
  }
  for (const id of parentIds) batch.tasks.want(id);
  for (const id of parentIds) {
    const parent = await taskIfAny(batch, id);
    if (parent && !isFinished(parent.status)) await batch.apply(countOpenSubtask(parent, -1, batch));
  }
}

function startCascade(batch: Batch, { id, requester }: Task, ending?: Ending): void {
  batch.cascades.push({
    id: newId(batch.now),
    accountId: requester.accountId,
    sourceId: id,
    ending,
    after: "",
  });
}

/** Takes the first few cascades one page further, for as long as the budget lasts. */
async function followCascades(services: Services, batch: Batch): Promise<void> {
  const [, ...pages] = await Promise.all([
    batch.saveLinks(),
    ...batch.cascades.splice(0, cascadesAtOnce).map(async (cascade) => ({
      cascade,
      ids: await nextLinked(batch.transaction, cascade, linksAtOnce),
    })),
  ]);
  // The smallest go first, so that another account's wide cascade does not put off a short chain.
  pages.sort((one, other) => one.ids.length - other.ids.length);
  for (const id of pages.flatMap(({ ids }) => ids).slice(0, batch.budget.rowsLeft)) batch.tasks.want(id);
  await batch.tasks.load();

  for (const { cascade, ids } of pages) {
    let reached = 0;
    for (const id of ids) {
      if (!batch.tasks.has(id)) break;
      await reach(services, batch, cascade, id);
      // A task that needed no change still cost a row to read.
      batch.budget.rows += batch.changes.at(-1)?.task.id === id ? 0 : 1;
      cascade.after = id;
      reached++;
    }
    if (reached < ids.length || ids.length === linksAtOnce) batch.cascades.push(cascade);
  }
}

async function reach(
  services: Services,
  batch: Batch,
  { sourceId, ending }: Cascade,
  id: string,
): Promise<void> {
  if (ending) return tellDependent(services, batch, id, sourceId, ending);
  const subtask = await taskIfAny(batch, id);
  if (subtask && !isFinished(subtask.status))
    await applyAsServer(services, batch, subtask, passedDownCancellation);
  // A finished subtask cannot be cancelled, but work that it handed on may still be running.
  else if (subtask?.linked) startCascade(batch, subtask);
}

export async function tellDependent(
  services: Services,
  batch: Batch,
  id: string,
  dependencyId: string,
  ending: Ending,
): Promise<void> {
  const dependent = await taskIfAny(batch, id);
  const effect = dependent && applyEnding(dependent, dependencyId, ending, batch);
  if (effect)
    await ("task" in effect ? batch.apply(effect) : applyAsServer(services, batch, dependent, effect));
}

/** A refusal concerns that one task. It must fail neither the write that led to it, nor the rest of the batch. */
async function applyAsServer(services: Services, batch: Batch, task: Task, command: Command): Promise<void> {
  try {
    await applyCommand(services, batch, task, { actor: server, command });
  } catch (error) {
    if (!(error instanceof IntrayError) || isOutage(error)) throw error;
    const facts = { task_id: task.id, action: command.action, code: error.code };
    batch.afterCommit(() => services.log.warn(facts, "A task refused the consequence of another's change"));
  }
}

/** Gives the job that hands stored cascades to a batch, taking their accounts in turn. */
export function storedCascadesJob(): (services: Services) => Promise<boolean> {
  let lastAccountId = "";
  return async ({ store, commits }) => {
    const accountId = await nextAccountWithCascades(store, lastAccountId);
    if (accountId === undefined) return false;
    lastAccountId = accountId;
    await commits.submit({
      lane: serverLane,
      run: async (batch) =>
        batch.cascades.push(...(await takeCascades(batch.transaction, accountId, cascadesAtOnce))),
    });
    return true;
  };
}
