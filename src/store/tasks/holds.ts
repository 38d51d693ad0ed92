import { unfinishedStatuses } from "../../contract/statuses.ts";
import { withHold } from "../../core/lifecycle.ts";
import type { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { readClockState } from "../time/clock.ts";
import { statusColumns } from "./task-lists.ts";
import { openTask, taskRow } from "./tasks.ts";

const page = 500;

/** Holds every unfinished task of a backup that has just been restored, since any may have been done since. */
export async function holdUnfinishedTasks(
  transaction: Transaction,
  vault: Vault,
  now: number,
): Promise<void> {
  const { db, oneOf, update } = transaction;
  const time = { now, uptime: (await readClockState(transaction))?.uptime ?? now };
  for (let after: string | undefined = ""; after !== undefined; ) {
    const rows: { id: string; record: Uint8Array }[] = await db
      .selectFrom("tasks")
      .select(["id", "record"])
      .where("id", ">", after)
      .where(oneOf("status", statusColumns({ statuses: unfinishedStatuses })))
      .orderBy("id")
      .limit(page)
      .execute();
    const tasks = rows.flatMap((row) => openTask(vault, row) ?? []);
    await update(
      "tasks",
      tasks.map((task) => taskRow(vault, withHold(task, true, time))),
    );
    after = rows.at(-1)?.id;
  }
  await db.updateTable("accounts").set({ restored_at: now }).execute();
}

function heldBy({ db }: Connection, accountId: string) {
  return db.selectFrom("tasks").where("account_id", "=", accountId).where("held", "is not", null);
}

export async function readHold(
  connection: Connection,
  accountId: string,
): Promise<{ restoredAt: number | null; tasks: number }> {
  const [[account], [held]] = await Promise.all([
    connection.db.selectFrom("accounts").select("restored_at").where("id", "=", accountId).execute(),
    heldBy(connection, accountId)
      .select(({ fn }) => fn.countAll<number>().as("tasks"))
      .execute(),
  ]);
  return { restoredAt: account?.restored_at ?? null, tasks: held?.tasks ?? 0 };
}

/** Oldest first. */
export async function heldTaskIds(
  connection: Connection,
  { accountId, after, limit }: { accountId: string; after: string; limit: number },
): Promise<string[]> {
  const held = heldBy(connection, accountId).select("id").where("id", ">", after);
  return (await held.orderBy("id").limit(limit).execute()).map(({ id }) => id);
}

export function endHold({ update }: Transaction, accountId: string): Promise<void> {
  return update("accounts", [{ id: accountId, restored_at: null }]);
}
