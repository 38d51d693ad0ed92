import { limits } from "../../contract/limits.ts";
import { serverLane } from "../../store/commits/commit-queue.ts";
import { eraseMessages, oldMessageIds } from "../../store/messages/messages.ts";
import type { Services } from "../services.ts";

const messagesAtOnce = 128;

/** Erases some of the messages that have been kept for long enough. True if more may be due. */
export async function eraseOldMessages({ store, commits, clock }: Services): Promise<boolean> {
  const ids = await oldMessageIds(store, clock.trustedNow() - limits.retention, messagesAtOnce);
  if (ids.length === 0) return false;
  await commits.submit({ lane: serverLane, run: ({ transaction }) => eraseMessages(transaction, ids) });
  return ids.length === messagesAtOnce;
}
