import type { Command } from "commander";
import { z } from "zod";
import * as field from "../../contract/fields.ts";
import type { Account } from "../../contract/operations/accounts.ts";
import { parse } from "../../contract/parse.ts";
import { planNames } from "../../contract/plans.ts";
import { setPlan } from "../../services/accounts/account-handlers.ts";
import { createAccount, getAccount, listAccounts } from "../../services/accounts/accounts.ts";
import type { Services } from "../../services/services.ts";
import { readPassword } from "../input.ts";
import { show } from "../terminal/output.ts";
import { byteSize, table } from "../terminal/text.ts";
import { withServices } from "./services.ts";

const plan = z.enum(planNames);

export function accountOf({ store }: Services, email: string): Promise<Account> {
  return getAccount(store, "email", parse(z.object({ email: field.email }), { email }).email);
}

export async function create(flags: { passwordStdin?: boolean }, command: Command): Promise<void> {
  const details = parse(z.object({ email: field.email, plan: plan.optional() }), flags);
  const { password } = parse(z.object({ password: field.password }), { password: await readPassword(flags) });
  const account = await withServices(
    command,
    (services) => createAccount(services, { ...details, password }),
    {
      create: true,
    },
  );
  show(account, () => `Made the account ${account.email}, on the ${account.plan} plan.`);
}

export async function list(_: object, command: Command): Promise<void> {
  const accounts = await withServices(command, ({ store }) => listAccounts(store));
  const rows = accounts.map(({ email, plan, usage, operator }) => [
    email,
    plan,
    usage.tasks,
    byteSize(usage.bytes),
    operator ? "operator" : "",
  ]);
  show({ accounts }, () =>
    rows.length > 0
      ? table([["EMAIL", "PLAN", "TASKS", "STORED"], ...rows])
      : "There are no accounts. Make one with `intray admin account create`.",
  );
}

export async function changePlan(flags: { email: string }, command: Command): Promise<void> {
  const chosen = parse(z.object({ plan }), flags).plan;
  const account = await withServices(command, async (services) =>
    setPlan(services, (await accountOf(services, flags.email)).account_id, chosen),
  );
  show(account, () => `${account.email} is on the ${account.plan} plan.`);
}
