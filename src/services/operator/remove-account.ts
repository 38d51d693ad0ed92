import { setTimeout as sleep } from "node:timers/promises";
import { isFinished } from "../../contract/statuses.ts";
import { server } from "../../core/task.ts";
import type { Batch } from "../../store/batch.ts";
import { nextDiscardedFile, shrinkFile } from "../../store/files.ts";
import { mailboxIdsOf } from "../../store/mailboxes.ts";
import { eraseMessages } from "../../store/messages.ts";
import {
  eraseAccount,
  shutOut,
  someMessageIds,
  someTaskIds,
  unlistedTaskIds,
} from "../../store/upkeep/removal.ts";
import type { Services } from "../services.ts";
import { applyCommand, currentTask } from "../tasks/writes.ts";

export interface Removal {
  /** Tasks that the account had asked for. */
  erased: number;
  /** Other people's unfinished tasks that it was to work on. */
  failed: number;
}

const limit = 256;

/**
 * Works in small transactions, so that servers go on serving. The account's own row goes last, so a run
 * that is cut short can be repeated.
 */
export async function removeAccount(
  services: Services,
  accountId: string,
  progress: (soFar: Removal) => void = () => {},
): Promise<Removal> {
  const { store, commits, agents } = services;
  const total: Removal = { erased: 0, failed: 0 };

  /** False if `work` found nothing left to do. */
  async function step(work: (batch: Batch, tally: Removal) => Promise<boolean>): Promise<boolean> {
    const { more, tally } = await commits.submit({
      async run(batch) {
        const tally = { erased: 0, failed: 0 };
        return { more: await work(batch, tally), tally };
      },
    });
    total.erased += tally.erased;
    total.failed += tally.failed;
    progress(total);
    // A server polls for SQLite's lock, and would never find it free.
    if (more) await sleep(20);
    return more;
  }

  await store.write(async (transaction) =>
    shutOut(transaction, accountId, await mailboxIdsOf(transaction, accountId)),
  );
  agents.forget();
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
  // Its own tasks end before they are erased, so that whatever waits for them hears of it.
  for (const side of ["requester", "worker"] as const) {
    const ids = await someTaskIds(transaction, { side, mailboxes, unfinished: true, limit });
    await fail(services, batch, ids, side);
    if (side === "worker") tally.failed += ids.length;
    if (ids.length > 0) return true;
  }
  const requested = await someTaskIds(transaction, {
    side: "requester",
    mailboxes,
    unfinished: false,
    limit,
  });
  if (await erase(batch, accountId, requested, tally)) return true;

  // Left to the cascade, gigabytes of files would go in one transaction.
  const file = await nextDiscardedFile(transaction, services.clock.confirmedUptime);
  if (file) return shrinkFile(transaction, file).then(() => true);

  const messages = await someMessageIds(transaction, mailboxes, 4 * limit);
  if (messages.length > 0) await eraseMessages(transaction, messages);
  else await eraseAccount(transaction, accountId, mailboxes);
  return messages.length > 0;
}

async function fail(services: Services, batch: Batch, ids: string[], side: string): Promise<void> {
  const note = `The ${side}'s account was removed.`;
  const command = { action: "fail", note, error: { code: "account_removed", message: note } } as const;
  for (const id of ids) batch.tasks.want(id);
  for (const id of ids) {
    const task = await currentTask(batch, id);
    if (!isFinished(task.status)) await applyCommand(services, batch, task, { actor: server, command });
  }
}

async function erase(batch: Batch, accountId: string, ids: string[], tally: Removal): Promise<boolean> {
  for (const id of ids) batch.tasks.want(id);
  for (const id of ids) {
    const task = await batch.tasks.get(id);
    if (task?.requester.accountId !== accountId) continue;
    await batch.erase(task);
    tally.erased++;
  }
  return ids.length > 0;
}
