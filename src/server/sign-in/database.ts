import { kyselyAdapter } from "@better-auth/kysely-adapter";
import { symmetricDecrypt, symmetricEncrypt } from "better-auth/crypto";
import type { Services } from "../../services/services.ts";
import { hashToken, signInDatabase } from "../../services/sign-in/sessions.ts";
import { context } from "./context.ts";

type MakeAdapter = ReturnType<typeof kyselyAdapter>;
type Adapter = ReturnType<MakeAdapter>;
type Row = Record<string, unknown>;

interface Query {
  model: string;
  where?: { field: string; value: unknown }[];
  data?: Row;
  update?: Row;
}

type Run = (query: Query) => Promise<unknown>;

export function authDatabase(services: Services): MakeAdapter {
  // Its SQLite flavour keeps times as text and flags as numbers, so rows look the same on both engines.
  const makeAdapter = kyselyAdapter(signInDatabase(services), { type: "sqlite" });
  return (options) => adapt(makeAdapter(options));
}

/** Where we keep a row differently from how better-auth would. */
const treatments: Record<string, (query: Query, run: Run) => Promise<unknown>> = {
  session: hashingSessionTokens,
  oauthAccessToken: outlivingTheSession,
  oauthRefreshToken: (query, run) => outlivingTheSession(query, (freed) => lockingReplays(freed, run)),
};

function adapt(adapter: Adapter): Adapter {
  const methods = (["create", "findOne", "findMany", "update", "delete"] as const).map((name) => {
    const run = adapter[name] as Run;
    return [name, (query: Query) => treatments[query.model]?.(query, run) ?? run(query)];
  });
  const adapted: Adapter = {
    ...adapter,
    ...Object.fromEntries(methods),
    transaction: (work) => work(adapted),
  };
  return adapted;
}

/** Stores a hash in place of a session's token, so that reading the database does not sign anyone in. */
async function hashingSessionTokens(query: Query, run: Run): Promise<unknown> {
  const token = query.data?.token ?? query.where?.find(({ field }) => field === "token")?.value;
  if (typeof token !== "string") return run(query);
  const hash = hashToken(token);
  const result = await run({
    ...query,
    data: query.data && { ...query.data, token: hash },
    where: query.where?.map((test) => (test.field === "token" ? { ...test, value: hash } : test)),
  });
  if (Array.isArray(result)) return result.map((session) => ({ ...session, token }));
  return typeof result === "object" && result !== null ? { ...result, token } : result;
}

/** A connector belongs to a mailbox, and keeps working when the person who granted it signs out. */
function outlivingTheSession(query: Query, run: Run): Promise<unknown> {
  return run(query.data ? { ...query, data: { ...query.data, sessionId: undefined } } : query);
}

/**
 * better-auth keeps the reply to a refresh, new tokens and all, for an app that retries. We lock it with
 * the old refresh token, which that app has and the data folder does not.
 */
async function lockingReplays(query: Query, run: Run): Promise<unknown> {
  const key = `replay ${context().refreshToken}`;
  const reply = query.update?.rotationReplayResponse;
  if (typeof reply === "string") {
    return run({
      ...query,
      update: { rotationReplayResponse: await symmetricEncrypt({ key, data: reply }) },
    });
  }
  const row = (await run(query)) as Row | null;
  if (typeof row?.rotationReplayResponse !== "string") return row;
  const unlocked = await symmetricDecrypt({ key, data: row.rotationReplayResponse }).catch(() => null);
  return { ...row, rotationReplayResponse: unlocked };
}
