import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import type { Participant } from "../../core/task.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import type { Batch } from "../../store/commits/batch.ts";
import type { Transaction } from "../../store/engines/engine.ts";
import {
  erasePairing,
  insertPairing,
  pairingKey,
  readMailboxes,
  type StoredMailbox,
} from "../../store/mailboxes/mailboxes.ts";
import { invite, redeem } from "../accounts/invitations.ts";
import type { Handlers } from "../calls/handler.ts";
import { changeMailbox, ownedMailbox } from "./mailboxes.ts";

export function wantPeer(batch: Batch, senderId: string, peerId: string): void {
  batch.mailboxes.want(peerId);
  if (peerId !== senderId) batch.pairings.want(pairingKey(senderId, peerId));
}

/** A mailbox may write to its peers and to itself. One that does not exist looks like any other that is not paired. */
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
  await insertPairing(transaction, mailbox.id, peer.id);
  touchAccount(transaction, peer.accountId);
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
  if (await erasePairing(transaction, id, peerId)) {
    for (const { accountId } of await readMailboxes(transaction, [peerId]))
      touchAccount(transaction, accountId);
  }
  return { disconnected: true };
}

export const peerHandlers = {
  create_peer_invitation: (services, _, { caller }) => invite(services, caller, "peer", caller.id),

  accept_peer_invitation: ({ commits, clock }, { invitation }, { caller }) =>
    commits.transact(caller, (transaction) => accept(transaction, caller, invitation, clock.now())),

  disconnect_peer: ({ commits }, { peer_id }, { caller }) =>
    commits.transact(caller, (transaction) => unpair(transaction, caller.id, peer_id)),

  async invite_to_mailbox(services, { mailbox_id }, { caller }) {
    await ownedMailbox(services.store, caller.id, mailbox_id);
    return invite(services, caller, "peer", mailbox_id);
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
