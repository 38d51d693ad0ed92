import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

export type Invitation = Tables["invitations"];

/** Each new invitation clears away a few that have run out, so they never pile up and no one call pays for many. */
const eraseSomeExpired = statement(({ db }, { now }: { now: number }) =>
  db
    .deleteFrom("invitations")
    .where(
      "token_hash",
      "in",
      db.selectFrom("invitations").select("token_hash").where("expires_at", "<=", now).limit(8),
    ),
);

export function insertInvitation(
  transaction: Transaction,
  invitation: Invitation,
  now: number,
): Promise<unknown> {
  return Promise.all([
    eraseSomeExpired(transaction, { now }),
    transaction.insert("invitations", [invitation]),
  ]);
}

export function findInvitation(
  { db }: Connection,
  tokenHash: string,
  now: number,
): Promise<Invitation | undefined> {
  return db
    .selectFrom("invitations")
    .selectAll()
    .where("token_hash", "=", tokenHash)
    .where("expires_at", ">", now)
    .executeTakeFirst();
}

export async function eraseInvitations(
  { db }: Transaction,
  by: "token_hash" | "purpose",
  value: string,
): Promise<void> {
  await db.deleteFrom("invitations").where(by, "=", value).execute();
}
