import type { PlanName } from "../../contract/plans.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import type { Tables } from "../schema/index.ts";
import { usageRow } from "./usage.ts";

export type StoredAccount = Tables["accounts"] & Tables["usage"];

export function readAccounts(
  { db }: Connection,
  only?: { by: "id" | "email"; value: string },
): Promise<StoredAccount[]> {
  const all = db.selectFrom("accounts").innerJoin("usage", "account_id", "id").selectAll().orderBy("id");
  return (only ? all.where(only.by, "=", only.value) : all).execute();
}

export async function hasAccounts({ db }: Connection): Promise<boolean> {
  return (await db.selectFrom("accounts").select("id").limit(1).execute()).length > 0;
}

export interface NewAccountRow {
  id: string;
  email: string;
  plan: PlanName;
  operator: boolean;
  passwordHash: string;
  now: number;
}

/** It also writes the rows that better-auth would make for a sign-in, so that they commit with the account. */
export async function insertAccount({ insert }: Transaction, account: NewAccountRow): Promise<void> {
  const { id, email, plan, operator, passwordHash, now } = account;
  const unset = { password_reset_at: null, plan_changed_at: null, restored_at: null };
  const dates = { createdAt: new Date(now).toISOString(), updatedAt: new Date(now).toISOString() };
  await Promise.all([
    insert("accounts", [{ id, email, plan, operator: Number(operator), created_at: now, ...unset }]),
    insert("usage", [{ ...usageRow({ id, tasks: 0, bytes: 0, changes: 0, activity: {} }), file_bytes: 0 }]),
    insert("user", [{ id, name: email, email, emailVerified: 0, image: null, ...dates }]),
    insert("sign_in_methods", [
      { id, userId: id, accountId: id, providerId: "credential", password: passwordHash, ...dates },
    ]),
  ]);
}

export function updateAccount(
  { update }: Transaction,
  id: string,
  changes: Partial<Tables["accounts"]>,
): Promise<void> {
  return update("accounts", [{ id, ...changes }]);
}

/** False once its removal has begun, which takes away the sign-in first and the account's own row last. */
export async function canSignIn({ db }: Connection, id: string): Promise<boolean> {
  return (await db.selectFrom("user").select("id").where("id", "=", id).execute()).length > 0;
}
