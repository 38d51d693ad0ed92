import type { Connection, Transaction } from "./engine.ts";
import { statement } from "./statement.ts";

export const sessionsByTokenHash = statement(({ db }, { hash }: { hash: string }) =>
  db.selectFrom("session").select(["userId", "expiresAt"]).where("token", "=", hash),
);

export async function readPasswordHash({ db }: Connection, accountId: string): Promise<string> {
  const { password } = await db
    .selectFrom("sign_in_methods")
    .select("password")
    .where("userId", "=", accountId)
    .executeTakeFirstOrThrow();
  return password as string;
}

/** Leaves the new password as the only way into the account. */
export async function replaceWaysIn({ db }: Transaction, accountId: string, password: string): Promise<void> {
  await db.updateTable("sign_in_methods").set({ password }).where("userId", "=", accountId).execute();
  await db.deleteFrom("session").where("userId", "=", accountId).execute();
  await db.deleteFrom("passkey").where("userId", "=", accountId).execute();
  await db.deleteFrom("passkey_rules").where("account_id", "=", accountId).execute();
}
