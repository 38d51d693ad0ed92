import type { Batch } from "../../store/commits/batch.ts";
import { serverLane } from "../../store/commits/commit-queue.ts";
import { nextDiscardedFile, shrinkFile } from "../../store/files/files.ts";
import type { Services } from "../services.ts";

/** Deletes an upload that came to nothing, a piece at a time so that other writes get their turn. */
export async function discardFile({ commits }: Services, lane: string, id: string): Promise<void> {
  const run = ({ budget, transaction }: Batch): Promise<boolean> => {
    budget.useUp();
    return shrinkFile(transaction, id);
  };
  while (await commits.submit({ lane, run }));
}

/** Deletes part of a file whose task was erased, or whose upload a crash cut off. True if there may be more. */
export async function deleteDiscardedFiles({ store, commits, clock }: Services): Promise<boolean> {
  if (!(await nextDiscardedFile(store, clock.confirmedUptime))) return false;
  await commits.submit({
    lane: serverLane,
    async run({ transaction }) {
      // Asked again under the write lock, since a slow upload may have just moved on.
      const id = await nextDiscardedFile(transaction, clock.confirmedUptime);
      if (id) await shrinkFile(transaction, id);
    },
  });
  return true;
}
