import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

const sessionsByTokenHash = statement(({ db }, { hash, now }: { hash: string; now: string }) =>
  db
    .selectFrom("session")
    .select(["userId", "expiresAt", "browser_key"])
    .where("token", "=", hash)
    .where("expiresAt", ">", now),
);

export type Session = Pick<Tables["session"], "userId" | "expiresAt" | "browser_key">;

/** better-auth dates sessions by the system's clock, and not by the one that the server is given. */
function systemTime(): string {
  return new Date().toISOString();
}

export async function liveSession(connection: Connection, hash: string): Promise<Session | undefined> {
  return (await sessionsByTokenHash(connection, { hash, now: systemTime() }))[0];
}

export async function hasLiveSession({ db }: Connection, accountId: string): Promise<boolean> {
  const found = await db
    .selectFrom("session")
    .select("id")
    .where("userId", "=", accountId)
    .where("expiresAt", ">", systemTime())
    .limit(1)
    .execute();
  return found.length > 0;
}

export async function endSession({ db }: Transaction, hash: string): Promise<void> {
  await db.deleteFrom("session").where("token", "=", hash).execute();
}

/** A key that is set is never replaced. Otherwise whoever had the cookie could renew the session with their own. */
export async function setBrowserKey({ db }: Transaction, hash: string, browser_key: string): Promise<void> {
  await db
    .updateTable("session")
    .set({ browser_key })
    .where("token", "=", hash)
    .where("browser_key", "is", null)
    .execute();
}

export async function endOtherSessions({ db }: Transaction, accountId: string, hash: string): Promise<void> {
  await db.deleteFrom("session").where("userId", "=", accountId).where("token", "!=", hash).execute();
}

/** Erases the sessions, challenges and authorization codes that ran out before `now`, an ISO time. */
export async function eraseExpiredSignIns({ db }: Transaction, now: string): Promise<void> {
  for (const table of ["session", "verification"] as const) {
    await db.deleteFrom(table).where("expiresAt", "<", now).execute();
  }
}

export async function readPasswordHash(
  { db }: Connection,
  by: "user.id" | "email",
  value: string,
): Promise<string | undefined> {
  const [method] = await db
    .selectFrom("sign_in_methods")
    .innerJoin("user", "user.id", "userId")
    .select("password")
    .where(by, "=", value)
    .execute();
  return method?.password ?? undefined;
}

/** Leaves the new password as the only way into the account. */
export async function replaceWaysIn({ db }: Transaction, accountId: string, password: string): Promise<void> {
  await db.updateTable("sign_in_methods").set({ password }).where("userId", "=", accountId).execute();
  await db.deleteFrom("session").where("userId", "=", accountId).execute();
  await db.deleteFrom("passkey").where("userId", "=", accountId).execute();
  await db.deleteFrom("passkey_rules").where("account_id", "=", accountId).execute();
}
