import { setTimeout as sleep } from "node:timers/promises";
import { isFinished } from "../../contract/statuses.ts";
import { server, type Task } from "../../core/task.ts";
import {
  eraseAccount,
  shutOut,
  someMessageIds,
  someTaskIds,
  unlistedTaskIds,
} from "../../store/accounts/removal.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { serverLane } from "../../store/commits/commit-queue.ts";
import { nextDiscardedFile, shrinkFile } from "../../store/files/files.ts";
import { mailboxIdsOf } from "../../store/mailboxes/mailboxes.ts";
import { eraseMessages } from "../../store/messages/messages.ts";
import { readTaskColumns } from "../../store/tasks/tasks.ts";
import type { Services } from "../services.ts";
import { applyCommand, currentTask, tasksAtOnce } from "../tasks/writes.ts";
import { getAccount } from "./accounts.ts";
import { checkRemovable } from "./operator.ts";

export interface Removal {
  /** Tasks that the account had asked for. */
  erased: number;
  /** Other people's unfinished tasks that it was to work on. */
  failed: number;
  /** The ids of tasks that were left as they are, because their records cannot be opened. */
  damaged: string[];
}

const limit = tasksAtOnce;

/**
 * Works in small transactions, so that servers go on serving. The account's own row goes last, so a run
 * that is cut short can be repeated.
 */
export async function removeAccount(
  services: Services,
  accountId: string,
  progress: (soFar: Removal) => void = () => {},
): Promise<Removal> {
  const { store, commits } = services;
  let total: Removal = { erased: 0, failed: 0, damaged: [] };

  /** False if `work` found nothing left to do. */
  async function step(work: (batch: Batch, tally: Removal) => Promise<boolean>): Promise<boolean> {
    const { more, tally } = await commits.submit({
      lane: serverLane,
      async run(batch) {
        const tally = structuredClone(total);
        return { more: await work(batch, tally), tally };
      },
    });
    total = tally;
    progress(total);
    // The pause lets a running server take SQLite's write lock, for which it only polls.
    if (more) await sleep(20);
    return more;
  }

  await commits.transact({ kind: "person", id: accountId }, async (transaction) => {
    const account = await getAccount(transaction, "id", accountId);
    await checkRemovable(transaction, account);
    await shutOut(transaction, account, await mailboxIdsOf(transaction, accountId));
  });
  const unlisted = await unlistedTaskIds(store);
  while (await step((batch, tally) => erase(batch, accountId, unlisted.slice(0, limit), tally))) {
    unlisted.splice(0, limit);
  }
  while (await step((batch, tally) => removeSome(services, batch, accountId, tally)));
  return total;
}

/** Looks afresh each time, under the write lock, so nothing that slipped in meanwhile is left behind. */
async function removeSome(
  services: Services,
  batch: Batch,
  accountId: string,
  tally: Removal,
): Promise<boolean> {
  const { transaction } = batch;
  const mailboxes = await mailboxIdsOf(transaction, accountId);
  const search = { mailboxes, limit, except: tally.damaged };
  // Its own tasks end before they are erased, so that whatever waits for them hears of it.
  for (const side of ["requester", "worker"] as const) {
    const ids = await someTaskIds(transaction, { ...search, side, unfinished: true });
    const tasks = await readable(batch, ids, tally);
    await fail(services, batch, tasks, side);
    if (side === "worker") tally.failed += tasks.length;
    if (ids.length > 0) return true;
  }
  const requested = await someTaskIds(transaction, { ...search, side: "requester", unfinished: false });
  if (await erase(batch, accountId, requested, tally)) return true;

  // Files go first, a piece at a time. The foreign keys would delete gigabytes of them in one transaction.
  const file = await nextDiscardedFile(transaction, services.clock.confirmedUptime);
  if (file) return shrinkFile(transaction, file).then(() => true);

  const messages = await someMessageIds(transaction, mailboxes, 4 * limit);
  if (messages.length > 0) await eraseMessages(transaction, messages);
  else await eraseAccount(transaction, accountId, mailboxes);
  return messages.length > 0;
}

/** The tasks that can be opened. The tally keeps the others, so that the next search passes over them. */
async function readable(batch: Batch, ids: string[], tally: Removal): Promise<Task[]> {
  for (const id of ids) batch.tasks.want(id);
  const tasks: Task[] = [];
  for (const id of ids) {
    const task = await batch.tasks.get(id);
    if (task) tasks.push(task);
    else if (await readTaskColumns(batch.transaction, id)) tally.damaged.push(id);
  }
  return tasks;
}

async function fail(services: Services, batch: Batch, tasks: Task[], side: string): Promise<void> {
  const note = `The ${side}'s account was removed.`;
  const command = { action: "fail", note, error: { code: "account_removed", message: note } } as const;
  for (const { id } of tasks) {
    const task = await currentTask(batch, id);
    if (!isFinished(task.status)) await applyCommand(services, batch, task, { actor: server, command });
  }
}

async function erase(batch: Batch, accountId: string, ids: string[], tally: Removal): Promise<boolean> {
  for (const task of await readable(batch, ids, tally)) {
    if (task.requester.accountId !== accountId) continue;
    await batch.erase(task);
    tally.erased++;
  }
  return ids.length > 0;
}
