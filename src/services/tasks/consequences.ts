import { isFinished } from "../../contract/statuses.ts";
import {
  cancelsSubtasks,
  countOpenSubtask,
  endingOf,
  isReady,
  passedDownCancellation,
} from "../../core/chains.ts";
import type { Change } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { serverLane } from "../../store/commits/commit-queue.ts";
import {
  type Cascade,
  nextAccountWithCascades,
  nextLinked,
  takeCascades,
} from "../../store/tasks/cascades.ts";
import type { Services } from "../services.ts";
import { applyAsServer, startCascade, tellDependent } from "./cascade-steps.ts";
import { bringBack } from "./retries.ts";
import { taskIfAny } from "./writes.ts";

const cascadesAtOnce = 32;
const linksAtOnce = 128;

/**
 * Does what a batch's changes mean for other tasks: it releases or fails dependents, cancels subtasks or
 * retries dependents, and then does the same for theirs. What does not fit in the batch's budget is stored with it, and later batches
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
      if (task.linked?.dependents) startCascade(batch, task, { type: "ending", ending: endingOf(task) });
    }
    if (task.linked && cancelsSubtasks(change)) startCascade(batch, task, { type: "cancellation" });
  }
  for (const id of parentIds) batch.tasks.want(id);
  for (const id of parentIds) {
    const parent = await taskIfAny(batch, id);
    if (parent && !isFinished(parent.status)) await batch.apply(countOpenSubtask(parent, -1, batch));
  }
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
      // The first is always taken, so that every cascade moves on even if reading its tasks used the budget up.
      if (!batch.tasks.has(id) || (reached > 0 && batch.budget.isUsedUp)) break;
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
  { sourceId, event }: Cascade,
  id: string,
): Promise<void> {
  if (event.type === "ending") return tellDependent(services, batch, id, sourceId, event.ending);
  if (event.type === "retry") return bringBack(services, batch, id, event.by);
  const subtask = await taskIfAny(batch, id);
  if (subtask && !isFinished(subtask.status))
    await applyAsServer(services, batch, subtask, passedDownCancellation);
  // A finished subtask cannot be cancelled, but work that it handed on may still be running.
  else if (subtask?.linked) startCascade(batch, subtask, event);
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
