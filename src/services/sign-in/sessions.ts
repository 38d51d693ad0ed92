import type { Kysely } from "kysely";
import { IntrayError } from "../../contract/errors.ts";
import { unauthenticatedLane } from "../../store/commits/commit-queue.ts";
import { hashToken } from "../../store/encryption/vault.ts";
import { connectionOver } from "../../store/engines/connection.ts";
import type { Tables } from "../../store/schema/index.ts";
import * as sessions from "../../store/sign-in/sessions.ts";
import type { Person } from "../calls/call.ts";
import {
  movePushChannels,
  pauseChannelsWithoutSession,
  removePushChannels,
} from "../deliveries/push-sessions.ts";
import type { Services } from "../services.ts";

export { hashToken };

/** A live session, known by the hash of its token. */
export type Session = sessions.Session & { hash: string };

export async function findSession({ store }: Services, hash: string): Promise<Session | undefined> {
  const session = await sessions.liveSession(store, hash);
  return session && { ...session, hash };
}

export function tieToBrowserKey({ commits }: Services, hash: string, keyHash: string): Promise<void> {
  return commits.submit({
    lane: unauthenticatedLane,
    run: ({ transaction }) => sessions.setBrowserKey(transaction, hash, keyHash),
  });
}

/** Ends a session. Its push channels stay only if `next` is a session of the same person in that browser. */
export function endSession(services: Services, { userId, hash }: Session, next?: string): Promise<void> {
  return services.commits.transact({ kind: "person", id: userId }, async (transaction) => {
    await sessions.endSession(transaction, hash);
    if (next && (await sessions.liveSession(transaction, next))?.userId === userId)
      return movePushChannels(services, transaction, userId, { from: hash, to: next });
    await removePushChannels(services, transaction, userId, hash);
    if (!(await sessions.hasLiveSession(transaction, userId)))
      await pauseChannelsWithoutSession(services, transaction, userId);
  });
}

/** Signs a person out of every browser but the one whose session has the hash `kept`. */
export function endOtherSessions(services: Services, person: Person, kept: string): Promise<void> {
  return services.commits.transact(person, async (transaction) => {
    await sessions.endOtherSessions(transaction, person.id, kept);
    await pauseChannelsWithoutSession(services, transaction, person.id);
  });
}

export function passwordHashOf({ store }: Services, email: string): Promise<string | undefined> {
  return sessions.readPasswordHash(store, "email", email);
}

/** The database for the sign-in library. Each of its writes is one statement, which takes its turn with ours. */
export function signInDatabase({ store, commits }: Services): Kysely<Tables> {
  return connectionOver(store.engine, (sql, parameters) => {
    if (parameters.some((value) => typeof value === "string" && value.includes("\0"))) {
      throw new IntrayError("invalid_argument", "A name or an id may not hold a NUL character.");
    }
    return sql.startsWith("select")
      ? store.query(sql, parameters)
      : commits.submit({
          lane: unauthenticatedLane,
          run: ({ transaction }) => transaction.query(sql, parameters),
        });
  }).db;
}
