import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import type { Account } from "../../contract/operations/accounts.ts";
import type { PlanName } from "../../contract/plans.ts";
import { usageRow } from "../../store/accounts/usage.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import { getInvitation, invite, redeem } from "./invitations.ts";

export interface NewAccount {
  email: string;
  password: string;
  plan?: PlanName;
  /** The one-time link's token. The command line needs none. */
  token?: string;
}

export async function createAccount(
  { store, clock, retention }: Services,
  { email, password, plan, token }: NewAccount,
): Promise<Account> {
  const id = newId(clock.now());
  // Hashing is dear on purpose, so a stranger with no link must not be able to ask for it.
  if (token !== undefined) await getInvitation(store, token, ["setup", "sign-up"], clock.now());
  const passwordHash = await hashPassword(password);
  const account = await store.write(async (transaction) => {
    const { db, insert } = transaction;
    const now = clock.now();
    if (token !== undefined) await redeem(transaction, token, ["setup", "sign-up"], now);
    if (await findAccount(transaction, "email", email)) {
      throw invalidArgument("email", "already has an account. Sign in with it, or use another address.");
    }
    const first = !(await hasAccounts(transaction));
    await db.deleteFrom("invitations").where("purpose", "=", "setup").execute();
    await insert("accounts", [
      {
        id,
        email,
        plan: plan ?? (first ? "max" : "member"),
        operator: Number(first),
        created_at: now,
        password_reset_at: null,
        file_bytes: 0,
        plan_changed_at: null,
        restored_at: null,
      },
    ]);
    await insert("usage", [usageRow({ id, tasks: 0, bytes: 0, changes: 0, activity: {} })]);
    await addSignIn(transaction, { id, email, passwordHash, now });
    return (await findAccount(transaction, "id", id)) as Account;
  });
  await retention.reloadAccounts();
  return account;
}

export async function hashPassword(password: string): Promise<string> {
  const crypto = await import("better-auth/crypto");
  return crypto.hashPassword(password);
}

/** The rows that better-auth would make, written here so that they commit with the account. */
async function addSignIn(
  { insert }: Transaction,
  { id, email, passwordHash, now }: { id: string; email: string; passwordHash: string; now: number },
): Promise<void> {
  const dates = { createdAt: isoTime(now), updatedAt: isoTime(now) };
  await insert("user", [{ id, name: email, email, emailVerified: 0, image: null, ...dates }]);
  await insert("sign_in_methods", [
    { id, userId: id, accountId: id, providerId: "credential", password: passwordHash, ...dates },
  ]);
}

export async function hasAccounts({ db }: Connection): Promise<boolean> {
  return (await db.selectFrom("accounts").select("id").limit(1).execute()).length > 0;
}

/** The one-time link that makes the first account. Its token is in the fragment, which reaches no log. */
export async function setupLink(services: Services): Promise<string | undefined> {
  if (await hasAccounts(services.store)) return undefined;
  return `${services.url}/setup#${(await invite(services, "setup")).invitation}`;
}

export async function listAccounts(
  { db }: Connection,
  only?: { by: "id" | "email"; value: string },
): Promise<Account[]> {
  const all = db.selectFrom("accounts").innerJoin("usage", "account_id", "id").selectAll().orderBy("id");
  const rows = await (only ? all.where(only.by, "=", only.value) : all).execute();
  return rows.map(({ id, email, plan, operator, tasks, bytes, file_bytes, password_reset_at }) => ({
    account_id: id,
    email,
    plan,
    operator: operator === 1,
    usage: { tasks, bytes, file_bytes },
    password_reset_at: isoTime(password_reset_at),
  }));
}

async function findAccount(
  connection: Connection,
  by: "id" | "email",
  value: string,
): Promise<Account | undefined> {
  return (await listAccounts(connection, { by, value }))[0];
}

export async function getAccount(
  connection: Connection,
  by: "id" | "email",
  value: string,
): Promise<Account> {
  const account = await findAccount(connection, by, value);
  if (account) return account;
  throw new IntrayError("not_found", `There is no account with the ${by} ${value}.`);
}
