import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { api } from "./client.ts";

/** For a change that sends a whole list back, and so must not start from what a stale page shows. */
export async function currentMailbox(id: string): Promise<OwnedMailbox | undefined> {
  return (await api.listMailboxes()).mailboxes.find(({ mailbox_id }) => mailbox_id === id);
}

/**
 * Makes a mailbox and gives its id. `known` are the mailboxes from before the form opened: a newer one with this
 * name was made by an earlier press, whose reply was lost or whose next step failed.
 */
export async function createMailboxOnce(label: string, known: OwnedMailbox[]): Promise<string> {
  const made = (await api.listMailboxes()).mailboxes.find(
    (mailbox) =>
      mailbox.label === label.trim() && !known.some(({ mailbox_id }) => mailbox_id === mailbox.mailbox_id),
  );
  return (made ?? (await api.createMailbox({ label }))).mailbox_id;
}
