import type { Command } from "commander";
import { z } from "zod";
import * as field from "../../contract/fields.ts";
import type { Account } from "../../contract/operations/accounts.ts";
import { parse } from "../../contract/parse.ts";
import { planNames } from "../../contract/plans.ts";
import { createAccount, getAccount, listAccounts } from "../../services/accounts/accounts.ts";
import { setPlan } from "../../services/accounts/handlers.ts";
import { checkRemovable, nameOperator } from "../../services/accounts/operator.ts";
import { removeAccount } from "../../services/accounts/remove-account.ts";
import { performAs } from "../../services/calls/perform.ts";
import type { Services } from "../../services/services.ts";
import { resetSignIn } from "../../services/sign-in/reset.ts";
import { readPassword } from "../input.ts";
import { mistake } from "../terminal/failure.ts";
import { show } from "../terminal/output.ts";
import { reporting } from "../terminal/progress.ts";
import { byteSize, lines, table } from "../terminal/text.ts";
import { withServices } from "./services.ts";

const plan = z.enum(planNames);

export function accountOf({ store }: Services, email: string): Promise<Account> {
  return getAccount(store, "email", parse(z.object({ email: field.email }), { email }).email);
}

async function newPassword(flags: { passwordStdin?: boolean }): Promise<string> {
  return parse(z.object({ password: field.password }), { password: await readPassword(flags) }).password;
}

export async function create(flags: { passwordStdin?: boolean }, command: Command): Promise<void> {
  const details = parse(z.object({ email: field.email, plan: plan.optional() }), flags);
  const password = await newPassword(flags);
  const account = await withServices(
    command,
    (services) => createAccount(services, { ...details, password }),
    { create: true },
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

export async function makeOperator(flags: { email: string }, command: Command): Promise<void> {
  const account = await withServices(command, async (services) =>
    nameOperator(services, (await accountOf(services, flags.email)).account_id),
  );
  show(account, () => `${account.email} is this server's operator.`);
}

export async function resetPassword(
  flags: { email: string; passwordStdin?: boolean },
  command: Command,
): Promise<void> {
  const account = await withServices(command, async (services) => {
    const { email } = await accountOf(services, flags.email);
    return resetSignIn(services, { email, password: await newPassword(flags) });
  });
  show(account, () => `${account.email} has a new password and no passkeys, and is signed out everywhere.`);
}

export function remove(flags: { email: string; yes?: boolean }, command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const account = await accountOf(services, flags.email);
    const { account_id, email, usage } = account;
    await checkRemovable(services.store, account);
    if (!flags.yes)
      await confirm(`This erases ${email}, its mailboxes and its ${usage.tasks} tasks for good.`);
    const { erased, failed, damaged } = await reporting((report) =>
      removeAccount(services, account_id, (soFar) => report(`${soFar.erased} of ${usage.tasks} tasks`)),
    );
    show({ account_id, email, tasks_erased: erased, tasks_failed: failed, tasks_damaged: damaged }, () =>
      lines(
        `Removed ${email} and erased its ${erased} tasks.`,
        failed > 0 && `${failed} tasks that others had sent it have failed, and their requesters were told.`,
        ...damaged.map((id) => `The row ${id} of tasks is damaged, and was kept as it is.`),
      ),
    );
  });
}

async function confirm(warning: string): Promise<void> {
  if (!process.stdin.isTTY) throw mistake(`${warning} Add --yes if you mean it.`);
  const [clack, { answerTo }] = await Promise.all([
    import("@clack/prompts"),
    import("../terminal/questions.ts"),
  ]);
  const question = { message: `${warning} Go on?`, initialValue: false, output: process.stderr };
  if (!(await answerTo(clack.confirm(question)))) throw mistake("Nothing was removed.");
}

export async function release({ email }: { email: string }, command: Command): Promise<void> {
  const hold = await withServices(command, async (services) =>
    performAs(services, (await accountOf(services, email)).account_id, "release_hold", {}),
  );
  const rows = hold.credentials.map(({ label, name, credential_id }) => [label, name, credential_id]);
  show(hold, () =>
    hold.restored_at === null
      ? "Nothing of this account is held."
      : lines(
          `Released ${hold.tasks} ${hold.tasks === 1 ? "task" : "tasks"}.`,
          rows.length > 0 && "These credentials work. Revoke any that had been revoked after the backup.",
          rows.length > 0 && table([["MAILBOX", "CREDENTIAL", "ID"], ...rows]),
        ),
  );
}
