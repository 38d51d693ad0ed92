import { createContext, use } from "react";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import type { TaskSummary } from "../../../src/contract/task.ts";
import type { Me } from "./queries.ts";

export interface Viewer {
  account: Me;
  mailboxes: OwnedMailbox[];
  /** The label of a mailbox of the viewer's, or of a peer. */
  nameOf(mailboxId: string): string;
  /** Whether the viewer owns the task's requester, and so is the one who decides. */
  decides(task: Pick<TaskSummary, "requester_id">): boolean;
  /** Whether the viewer owns the task's worker, and so may read its log. */
  ownsWorker(task: Pick<TaskSummary, "worker_id">): boolean;
}

export function viewerOf(account: Me, mailboxes: OwnedMailbox[]): Viewer {
  const own = new Map(mailboxes.map(({ mailbox_id, label }) => [mailbox_id, label]));
  const peers = new Map(mailboxes.flatMap(({ peers }) => peers.map(({ id, label }) => [id, label] as const)));
  return {
    account,
    mailboxes,
    nameOf: (id) => own.get(id) ?? peers.get(id) ?? `Mailbox ${id.slice(-6)}`,
    decides: (task) => own.has(task.requester_id),
    ownsWorker: (task) => own.has(task.worker_id),
  };
}

export const ViewerContext = createContext<Viewer | undefined>(undefined);

/** The signed-in person. Only for pages behind `SignedIn`. */
export function useViewer(): Viewer {
  return use(ViewerContext) as Viewer;
}
