import { setImmediate as nextTurn } from "node:timers/promises";
import { nextDiscardedFile, shrinkFile } from "../../store/files/files.ts";
import type { Services } from "../services.ts";

/** Deletes an upload that came to nothing, a piece at a time so that other writes get their turn. */
export async function discardFile({ store }: Services, id: string): Promise<void> {
  while (await store.write((transaction) => shrinkFile(transaction, id))) await nextTurn();
}

/** Deletes part of a file whose task was erased, or whose upload a crash cut off. True if there may be more. */
export async function sweepFiles({ store, clock }: Services): Promise<boolean> {
  if (!(await nextDiscardedFile(store, clock.confirmedUptime))) return false;
  await store.write(async (transaction) => {
    // Asked again under the write lock, since a slow upload may have just moved on.
    const id = await nextDiscardedFile(transaction, clock.confirmedUptime);
    if (id) await shrinkFile(transaction, id);
  });
  return true;
}
