import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import type { Account } from "../../contract/operations/accounts.ts";
import type { PlanName } from "../../contract/plans.ts";
import { server } from "../../core/task.ts";
import { hasAccounts, insertAccount, readAccounts } from "../../store/accounts/accounts.ts";
import { eraseInvitations } from "../../store/accounts/invitations.ts";
import { unauthenticatedLane } from "../../store/commits/commit-queue.ts";
import type { Connection } from "../../store/engines/engine.ts";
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
  { store, commits, clock }: Services,
  { email, password, plan, token }: NewAccount,
): Promise<Account> {
  // Hashing is slow on purpose, so a caller with no link must not be able to ask for it.
  if (token !== undefined) await getInvitation(store, token, ["setup", "sign-up"], clock.now());
  const passwordHash = await hashPassword(password);
  return commits.submit({
    lane: unauthenticatedLane,
    async run({ transaction, now }) {
      if (token !== undefined) await redeem(transaction, token, ["setup", "sign-up"], now);
      if (await findAccount(transaction, "email", email)) {
        throw invalidArgument("email", "already has an account. Sign in with it, or use another address.");
      }
      const [id, operator] = [newId(now), !(await hasAccounts(transaction))];
      await eraseInvitations(transaction, "purpose", "setup");
      await insertAccount(transaction, {
        id,
        email,
        plan: plan ?? (operator ? "max" : "member"),
        operator,
        passwordHash,
        now,
      });
      return getAccount(transaction, "id", id);
    },
  });
}

export async function hashPassword(password: string): Promise<string> {
  const crypto = await import("better-auth/crypto");
  return crypto.hashPassword(password);
}

/** The one-time link that makes the first account. Its token is in the fragment, which reaches no log. */
export async function setupLink(services: Services): Promise<string | undefined> {
  if (await hasAccounts(services.store)) return undefined;
  return `${services.url}/setup#${(await invite(services, server, "setup")).invitation}`;
}

export async function listAccounts(
  connection: Connection,
  only?: { by: "id" | "email"; value: string },
): Promise<Account[]> {
  const rows = await readAccounts(connection, only);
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
