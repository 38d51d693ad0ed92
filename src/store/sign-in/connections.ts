import type { Connection, Transaction } from "../engines/engine.ts";
import type { Tables } from "../schema/index.ts";

export type ConnectionRequest = Tables["connections"];

export function findRequest(
  { db }: Connection,
  by: "secret_hash" | "code_hash",
  hash: string,
  now: number,
): Promise<ConnectionRequest | undefined> {
  return db
    .selectFrom("connections")
    .selectAll()
    .where(by, "=", hash)
    .where("expires_at", ">", now)
    .executeTakeFirst();
}

export async function eraseExpiredRequests({ db }: Transaction, now: number): Promise<void> {
  await db.deleteFrom("connections").where("expires_at", "<=", now).execute();
}
