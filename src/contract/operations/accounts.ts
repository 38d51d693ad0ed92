import { z } from "zod";
import * as field from "../fields.ts";
import type { Operation } from "../operation.ts";
import { plan, planNames } from "../plans.ts";
import { usage } from "../task.ts";

const account = z.object({
  account_id: z.string(),
  email: z.string(),
  plan: z.enum(planNames),
  operator: z.boolean().describe("Whether it is the one account that invites people and sets plans."),
  usage: z.object({ tasks: z.int(), bytes: z.int(), file_bytes: z.int() }),
  password_reset_at: z.string().nullable().describe("When the command line last reset the password."),
});

export type Account = z.output<typeof account>;

export const accountOperations = {
  get_setup: {
    route: "GET /v1/setup",
    callers: "anyone",
    repeat: "reads",
    description: "Say whether the server still waits for its first account.",
    input: z.strictObject({}),
    output: z.object({ needed: z.boolean() }),
  },
  sign_up: {
    route: "POST /v1/accounts",
    callers: "anyone",
    repeat: "acts again",
    description: "Make an account with the token of a one-time link.",
    input: z.strictObject({ token: field.secret, email: field.email, password: field.password }),
    output: account,
  },
  get_account: {
    route: "GET /v1/account",
    callers: "person",
    repeat: "reads",
    description: "Get your account, its plan's limits and its usage.",
    input: z.strictObject({}),
    output: account.extend({ limits: plan }),
  },
  get_activity: {
    route: "GET /v1/account/activity",
    callers: "person",
    repeat: "reads",
    description:
      "Count what became of the tasks that your mailboxes sent, for each of the last 30 days (UTC).",
    input: z.strictObject({}),
    output: z.object({
      days: z.array(
        z.object({
          date: z.string(),
          created: z.int(),
          completed: z.int(),
          failed: z.int(),
          decisions: z.int(),
          mean_seconds_to_decide: z.number().nullable(),
        }),
      ),
    }),
  },
  get_costs: {
    route: "GET /v1/account/costs",
    callers: "person",
    repeat: "reads",
    description:
      "Total what each of your mailboxes reported that its work cost, for each of the last 30 days (UTC).",
    input: z.strictObject({}),
    output: z.object({ costs: z.array(usage.extend({ date: z.string(), mailbox_id: z.string() })) }),
  },
  wait_for_changes: {
    route: "GET /v1/account/changes",
    callers: "person",
    repeat: "reads",
    description: "Wait until a task or a mailbox of yours changes.",
    input: z.strictObject({
      after: field.count.optional().describe("The last value of changes."),
      wait_seconds: field.waitSeconds.optional(),
    }),
    output: z.object({ changes: z.int() }),
  },
  list_accounts: {
    route: "GET /v1/accounts",
    callers: "person",
    repeat: "reads",
    description: "List every account, and each plan's settings. For the operator.",
    input: z.strictObject({}),
    output: z.object({ accounts: z.array(account), plans: z.record(z.enum(planNames), plan) }),
  },
  invite_person: {
    route: "POST /v1/sign-up-links",
    callers: "person",
    repeat: "harmless",
    description: "Make a one-time link that lets someone make an account. For the operator.",
    input: z.strictObject({}),
    output: z.object({ url: z.string(), expires_at: z.string() }),
  },
  set_plan: {
    route: "PATCH /v1/accounts/{account_id}",
    callers: "person",
    repeat: "harmless",
    description: "Move an account to another plan. For the operator.",
    input: z.strictObject({ account_id: field.id, plan: z.enum(planNames) }),
    output: account,
  },
} as const satisfies Record<string, Operation>;
