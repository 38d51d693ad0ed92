import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import type { Participant } from "../../core/task.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import type { Batch } from "../../store/commits/batch.ts";
import type { Transaction } from "../../store/engines/engine.ts";
import { pairingKey, readMailboxes, type StoredMailbox } from "../../store/mailboxes/mailboxes.ts";
import { invite, redeem } from "../accounts/invitations.ts";
import type { Handlers } from "../calls/call.ts";
import { changeMailbox, ownedMailbox } from "./mailboxes.ts";

export function wantPeer(batch: Batch, senderId: string, peerId: string): void {
  batch.mailboxes.want(peerId);
  if (peerId !== senderId) batch.pairings.want(pairingKey(senderId, peerId));
}

/** A mailbox may write to its peers and to itself. One that does not exist looks like any other stranger. */
export async function reachablePeer(batch: Batch, senderId: string, peerId: string): Promise<StoredMailbox> {
  const paired = peerId === senderId || (await batch.pairings.get(pairingKey(senderId, peerId)));
  const peer = paired && (await batch.mailboxes.get(peerId));
  if (peer) return peer;
  throw new IntrayError(
    "peer_not_paired",
    "Your mailbox is not paired with that one. Check the id against your peers, or pair with an invitation.",
    { field: "recipient_id" },
  );
}

interface Pairing {
  peer_id: string;
  label: string;
}

async function pair(
  transaction: Transaction,
  mailbox: Participant,
  peerId: string,
  field: string,
): Promise<Pairing> {
  if (peerId === mailbox.id)
    throw invalidArgument(field, "is this mailbox's own. Use it from the other mailbox.");
  const [peer] = await readMailboxes(transaction, [peerId]);
  if (!peer) throw new IntrayError("not_found", "The mailbox that made that invitation has been removed.");
  await transaction.db
    .insertInto("peers")
    .values([
      { mailbox_id: mailbox.id, peer_id: peer.id },
      { mailbox_id: peer.id, peer_id: mailbox.id },
    ])
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  for (const { accountId } of [mailbox, peer]) await touchAccount(transaction, accountId);
  return { peer_id: peer.id, label: peer.label };
}

async function accept(
  transaction: Transaction,
  mailbox: Participant,
  token: string,
  now: number,
): Promise<Pairing> {
  const { subject } = await redeem(transaction, token, ["peer"], now);
  return pair(transaction, mailbox, subject as string, "invitation");
}

async function unpair(transaction: Transaction, id: string, peerId: string): Promise<{ disconnected: true }> {
  const both = [id, peerId];
  const { db } = transaction;
  const removed = await db
    .deleteFrom("peers")
    .where("mailbox_id", "in", both)
    .where("peer_id", "in", both)
    .returningAll()
    .execute();
  for (const { accountId } of await readMailboxes(
    transaction,
    removed.map(({ peer_id }) => peer_id),
  )) {
    await touchAccount(transaction, accountId);
  }
  return { disconnected: true };
}

export const peerHandlers = {
  create_peer_invitation: (services, _, { caller }) => invite(services, "peer", caller.id),

  accept_peer_invitation: ({ store, clock }, { invitation }, { caller }) =>
    store.write((transaction) => accept(transaction, caller, invitation, clock.now())),

  disconnect_peer: ({ store }, { peer_id }, { caller }) =>
    store.write((transaction) => unpair(transaction, caller.id, peer_id)),

  async invite_to_mailbox(services, { mailbox_id }, { caller }) {
    await ownedMailbox(services.store, caller.id, mailbox_id);
    return invite(services, "peer", mailbox_id);
  },

  pair_mailbox: (services, { mailbox_id, peer_id, invitation }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, async (transaction, mailbox) => {
      if (invitation && !peer_id) return accept(transaction, mailbox, invitation, services.clock.now());
      if (invitation || !peer_id)
        throw invalidArgument("peer_id", "or invitation is required, but not both.");
      await ownedMailbox(transaction, caller.id, peer_id);
      return pair(transaction, mailbox, peer_id, "peer_id");
    }),

  unpair_mailbox: (services, { mailbox_id, peer_id }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, (transaction) => unpair(transaction, mailbox_id, peer_id)),
} satisfies Partial<Handlers>;
