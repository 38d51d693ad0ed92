import { IntrayError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import { hashToken, newToken } from "../../store/encryption/vault.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import type { Tables } from "../../store/schema/index.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";

type Invitation = Tables["invitations"];

const lifetimes: Record<Invitation["purpose"], number> = {
  peer: limits.invitationLifetime,
  setup: limits.signUpLinkLifetime,
  "sign-up": limits.signUpLinkLifetime,
};

export function invite(
  { store, clock }: Services,
  purpose: Invitation["purpose"],
  subject: string | null = null,
): Promise<{ invitation: string; expires_at: string }> {
  return store.write(async ({ db, insert }) => {
    const [invitation, now] = [newToken(), clock.now()];
    const expires_at = now + lifetimes[purpose];
    await db.deleteFrom("invitations").where("expires_at", "<=", now).execute();
    await insert("invitations", [{ token_hash: hashToken(invitation), purpose, subject, expires_at }]);
    return { invitation, expires_at: isoTime(expires_at) };
  });
}

export async function getInvitation(
  { db }: Connection,
  token: string,
  purposes: Invitation["purpose"][],
  now: number,
): Promise<Invitation> {
  const invitation = await db
    .selectFrom("invitations")
    .selectAll()
    .where("token_hash", "=", hashToken(token))
    .where("purpose", "in", purposes)
    .where("expires_at", ">", now)
    .executeTakeFirst();
  if (invitation) return invitation;
  throw new IntrayError("not_found", "That invitation is wrong, used or out of date. Ask for a new one.");
}

/** Uses an invitation up. If the transaction then fails, it is still good. */
export async function redeem(
  transaction: Transaction,
  token: string,
  purposes: Invitation["purpose"][],
  now: number,
): Promise<Invitation> {
  const invitation = await getInvitation(transaction, token, purposes, now);
  await transaction.db.deleteFrom("invitations").where("token_hash", "=", invitation.token_hash).execute();
  return invitation;
}
