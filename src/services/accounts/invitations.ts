import { IntrayError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import type { Actor } from "../../core/task.ts";
import {
  eraseInvitations,
  findInvitation,
  type Invitation,
  insertInvitation,
} from "../../store/accounts/invitations.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import { hashToken, newToken } from "../../store/encryption/vault.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";

const lifetimes: Record<Invitation["purpose"], number> = {
  peer: limits.invitationLifetime,
  setup: limits.signUpLinkLifetime,
  "sign-up": limits.signUpLinkLifetime,
};

export function invite(
  { commits, rateLimits }: Services,
  inviter: Actor,
  purpose: Invitation["purpose"],
  subject: string | null = null,
): Promise<{ invitation: string; expires_at: string }> {
  const lane = laneOf(inviter);
  rateLimits.spend(`invitations ${lane}`, limits.invitationsPerMinute, "Too many invitations.");
  return commits.submit({
    lane,
    async run({ transaction, now }) {
      const [invitation, expires_at] = [newToken(), now + lifetimes[purpose]];
      await insertInvitation(
        transaction,
        { token_hash: hashToken(invitation), purpose, subject, expires_at },
        now,
      );
      return { invitation, expires_at: isoTime(expires_at) };
    },
  });
}

export async function getInvitation(
  connection: Connection,
  token: string,
  purposes: Invitation["purpose"][],
  now: number,
): Promise<Invitation> {
  const invitation = await findInvitation(connection, hashToken(token), now);
  if (invitation && purposes.includes(invitation.purpose)) return invitation;
  throw new IntrayError("not_found", "That invitation is wrong, used or out of date. Ask for a new one.");
}

/** Uses an invitation up. If the write then fails, it is still good. */
export async function redeem(
  transaction: Transaction,
  token: string,
  purposes: Invitation["purpose"][],
  now: number,
): Promise<Invitation> {
  const invitation = await getInvitation(transaction, token, purposes, now);
  await eraseInvitations(transaction, "token_hash", invitation.token_hash);
  return invitation;
}
