import { kyselyAdapter } from "@better-auth/kysely-adapter";
import { connectionOver } from "../../store/engines/connection.ts";
import type { Store } from "../../store/store.ts";
import { hashToken } from "../../store/vault.ts";

type MakeAdapter = ReturnType<typeof kyselyAdapter>;
type Adapter = ReturnType<MakeAdapter>;

/** Each of better-auth's writes takes its turn with ours, as one statement, so the two can never interleave. */
export function authDatabase(store: Store): MakeAdapter {
  const { db } = connectionOver(store.engine, (sql, parameters) =>
    sql.startsWith("select")
      ? store.query(sql, parameters)
      : store.write(({ query }) => query(sql, parameters)),
  );
  // Its SQLite flavour keeps times as text and flags as numbers, so rows look the same on both engines.
  const makeAdapter = kyselyAdapter(db, { type: "sqlite" });
  return (options) => withHashedSessions(makeAdapter(options));
}

interface Query {
  model: string;
  where?: { field: string; value: unknown }[];
  data?: { token?: string };
}

/** Stores a hash in place of a session's token, so that reading the database does not sign anyone in. */
function withHashedSessions(adapter: Adapter): Adapter {
  function hashing(method: (query: Query) => Promise<unknown>): (query: Query) => Promise<unknown> {
    return async (query) => {
      const token = query.data?.token ?? query.where?.find(({ field }) => field === "token")?.value;
      if (query.model !== "session" || typeof token !== "string") return method(query);
      const hash = hashToken(token);
      const result = await method({
        ...query,
        data: query.data && { ...query.data, token: hash },
        where: query.where?.map((condition) =>
          condition.field === "token" ? { ...condition, value: hash } : condition,
        ),
      });
      if (Array.isArray(result)) return result.map((session) => ({ ...session, token }));
      return typeof result === "object" && result !== null ? { ...result, token } : result;
    };
  }
  const methods = ["create", "findOne", "findMany", "update", "delete"] as const;
  const hashed: Adapter = {
    ...adapter,
    ...Object.fromEntries(
      methods.map((name) => [name, hashing(adapter[name] as Parameters<typeof hashing>[0])]),
    ),
    transaction: (work) => work(hashed),
  };
  return hashed;
}
