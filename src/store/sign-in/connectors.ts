import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

/** Times here are ISO text, as better-auth keeps them. */
export const liveAccessTokens = statement(({ db }, { hash, now }: { hash: string; now: string }) =>
  db
    .selectFrom("oauthAccessToken")
    .select("referenceId")
    .where("token", "=", hash)
    .where("expiresAt", ">", now)
    .where("revoked", "is", null),
);

export function connectorsOf(
  { db }: Connection,
  accountId: string,
): Promise<(Tables["credentials"] & { clientId: string })[]> {
  return db
    .selectFrom("oauthConsent")
    .innerJoin("credentials", "credentials.id", "referenceId")
    .selectAll("credentials")
    .select("clientId")
    .where("userId", "=", accountId)
    .orderBy("credentials.id")
    .execute();
}

/** The grants with no token left that works, leaving out unused ones whose code may yet be exchanged. */
export function deadConnectors(
  { db }: Connection,
  now: string,
  oldestLiveCode: string,
): Promise<{ referenceId: string; userId: string }[]> {
  const refreshable = db
    .selectFrom("oauthRefreshToken")
    .select("referenceId")
    .where("expiresAt", ">", now)
    // A token that is being rotated is revoked a moment before its successor exists.
    .where((is) => is.or([is("revoked", "is", null), is("rotationReplayExpiresAt", ">", now)]));
  return db
    .selectFrom("oauthConsent")
    .innerJoin("credentials", "credentials.id", "referenceId")
    .select(["referenceId", "userId"])
    .where("referenceId", "not in", refreshable)
    .where((is) => is.or([is("last_used_at", "is not", null), is("createdAt", "<", oldestLiveCode)]))
    .execute();
}

export async function eraseCredentials({ db, oneOf }: Transaction, ids: string[]): Promise<void> {
  await db.deleteFrom("credentials").where(oneOf("id", ids)).execute();
}

export async function eraseExpiredTokens({ db }: Transaction, now: string): Promise<void> {
  for (const table of ["oauthAccessToken", "oauthRefreshToken", "oauthClientAssertion"] as const) {
    await db.deleteFrom(table).where("expiresAt", "<", now).execute();
  }
}

/** Anyone may register an app, so only the newest of those that hold no grant are kept. */
export async function eraseUnusedClients({ db }: Transaction, keep: number): Promise<void> {
  const unused = db
    .selectFrom("oauthClient")
    .select("id")
    .where("clientId", "not in", db.selectFrom("oauthConsent").select("clientId"));
  await db
    .deleteFrom("oauthClient")
    .where("id", "in", unused)
    .where("id", "not in", unused.orderBy("createdAt", "desc").limit(keep))
    .execute();
}

export async function clientName({ db }: Connection, clientId: string): Promise<string | undefined> {
  const [client] = await db
    .selectFrom("oauthClient")
    .select("name")
    .where("clientId", "=", clientId)
    .execute();
  return client?.name ?? undefined;
}
