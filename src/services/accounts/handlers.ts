import { IntrayError } from "../../contract/errors.ts";
import { DAY, limits, SECOND } from "../../contract/limits.ts";
import type { Account } from "../../contract/operations/accounts.ts";
import type { PlanName } from "../../contract/plans.ts";
import { dayOf, quietDay } from "../../core/activity.ts";
import { hasAccounts, updateAccount } from "../../store/accounts/accounts.ts";
import { costsSince } from "../../store/accounts/costs.ts";
import { accountTopic, readUsage } from "../../store/accounts/usage.ts";
import type { Person } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import { createAccount, getAccount, listAccounts } from "./accounts.ts";
import { invite } from "./invitations.ts";

async function checkOperator({ store }: Services, person: Person): Promise<void> {
  if ((await getAccount(store, "id", person.id)).operator) return;
  throw new IntrayError("forbidden", "Only the server's operator can do this.");
}

export function setPlan({ commits, clock }: Services, id: string, plan: PlanName): Promise<Account> {
  return commits.transact({ kind: "person", id }, async (transaction) => {
    const account = await getAccount(transaction, "id", id);
    if (account.plan !== plan) await updateAccount(transaction, id, { plan, plan_changed_at: clock.now() });
    return { ...account, plan };
  });
}

function dateOf(day: number): string {
  return isoTime(day * DAY).slice(0, 10);
}

export const accountHandlers = {
  get_setup: async ({ store }) => ({ needed: !(await hasAccounts(store)) }),

  sign_up: createAccount,

  async get_account({ store, plans }, _, { caller }) {
    const account = await getAccount(store, "id", caller.id);
    return { ...account, limits: plans[account.plan] };
  },

  async get_activity({ store, clock }, _, { caller }) {
    const [usage] = await readUsage(store, [caller.id]);
    const first = dayOf(clock.now()) - limits.activityDays + 1;
    const days = Array.from({ length: limits.activityDays }, (_, index) => {
      const { waited, ...counts } = usage?.activity[first + index] ?? quietDay;
      return {
        date: dateOf(first + index),
        ...counts,
        mean_seconds_to_decide: counts.decisions > 0 ? waited / counts.decisions / SECOND : null,
      };
    });
    return { days };
  },

  async get_costs({ store, clock }, _, { caller }) {
    const costs = await costsSince(store, caller.id, dayOf(clock.now()) - limits.activityDays + 1);
    return {
      costs: costs.map(({ day, mailboxId, usage }) => ({
        date: dateOf(day),
        mailbox_id: mailboxId,
        ...usage,
      })),
    };
  },

  wait_for_changes: ({ store, waits }, { after, wait_seconds }, call) =>
    waits.watch(
      {
        topic: accountTopic(call.caller.id),
        seconds: wait_seconds,
        read: async () => ({ changes: (await readUsage(store, [call.caller.id]))[0]?.changes ?? 0 }),
        isNews: ({ changes }) => changes !== after,
      },
      call,
    ),

  async list_accounts(services, _, { caller }) {
    await checkOperator(services, caller);
    return { accounts: await listAccounts(services.store), plans: services.plans };
  },

  async invite_person(services, _, { caller }) {
    await checkOperator(services, caller);
    const { invitation, expires_at } = await invite(services, caller, "sign-up");
    return { url: `${services.url}/join#${invitation}`, expires_at };
  },

  async set_plan(services, { account_id, plan }, { caller }) {
    await checkOperator(services, caller);
    return setPlan(services, account_id, plan);
  },
} satisfies Partial<Handlers>;
