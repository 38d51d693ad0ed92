import { sql } from "kysely";
import type { PlanName } from "../../contract/plans.ts";
import { statement } from "../engines/statement.ts";

export const accountsOnPlans = statement(({ db, oneOf }, { plans }: { plans: string[] }) =>
  db.selectFrom("accounts").select(["id", "plan", "plan_changed_at"]).where(oneOf("plan", plans)),
);

interface Cutoff {
  before: number;
  limit: number;
}

/** Finished tasks of the accounts on one plan, whose retention began before a time. */
export const tasksRetainedBefore = statement(
  ({ db }, { plan, before, limit }: Cutoff & { plan: PlanName }) => {
    const accounts = db
      .selectFrom("accounts")
      .select("id")
      .where("plan", "=", plan)
      .where(sql<number>`coalesce(plan_changed_at, 0)`, "<=", before);
    return db
      .selectFrom("tasks")
      .select("id")
      .where("account_id", "in", accounts)
      .where("retained_from", "<=", before)
      .limit(limit);
  },
);

export const tasksDiscardedBefore = statement(({ db }, { before, limit }: Cutoff) =>
  db
    .selectFrom("tasks")
    .select("id")
    .where("account_id", "is", null)
    .where("retained_from", "<=", before)
    .limit(limit),
);
