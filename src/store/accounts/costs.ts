import { sql } from "kysely";
import type { Usage } from "../../contract/task.ts";
import { dayOf } from "../../core/activity.ts";
import type { Change } from "../../core/task.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import type { Tables } from "../schema/index.ts";

type Costs = Tables["costs"];

const columns = ["input_tokens", "output_tokens", "cost_microdollars"] as const;

/** Whole numbers, so that sums of many small costs are exact. */
function figuresOf({ input_tokens, output_tokens, cost_usd }: Usage = {}): (number | undefined)[] {
  return [input_tokens, output_tokens, cost_usd === undefined ? undefined : Math.round(cost_usd * 1e6)];
}

/** What a change adds to its worker's costs, if it reports any. */
export function addedCosts({ before, task }: Change): Costs | undefined {
  if (!task.report?.usage || task.report === before?.report) return undefined;
  const earlier = figuresOf(before?.report?.usage);
  const [input_tokens = null, output_tokens = null, cost_microdollars = null] = figuresOf(
    task.report.usage,
  ).map((figure, index) => (figure === earlier[index] ? null : (figure as number) - (earlier[index] ?? 0)));
  if ((input_tokens ?? output_tokens ?? cost_microdollars) === null) return undefined;
  const { accountId: account_id, id: mailbox_id } = task.worker;
  return {
    account_id,
    day: dayOf(task.updatedAt),
    mailbox_id,
    input_tokens,
    output_tokens,
    cost_microdollars,
  };
}

export function addCosts({ db }: Transaction, costs: Costs): Promise<unknown> {
  const sums = columns.map((name) => {
    const [stored, added] = [sql.ref(`costs.${name}`), sql.ref(`excluded.${name}`)];
    return [name, sql<number>`coalesce(${stored} + ${added}, ${stored}, ${added})`];
  });
  return db
    .insertInto("costs")
    .values(costs)
    .onConflict((conflict) =>
      conflict.columns(["account_id", "day", "mailbox_id"]).doUpdateSet(Object.fromEntries(sums)),
    )
    .execute();
}

export async function costsSince(
  { db }: Connection,
  accountId: string,
  firstDay: number,
): Promise<{ day: number; mailboxId: string; usage: Usage }[]> {
  const rows = await db
    .selectFrom("costs")
    .selectAll()
    .where("account_id", "=", accountId)
    .where("day", ">=", firstDay)
    .orderBy("day")
    .orderBy("mailbox_id")
    .execute();
  return rows.map(({ day, mailbox_id, input_tokens, output_tokens, cost_microdollars }) => ({
    day,
    mailboxId: mailbox_id,
    usage: {
      input_tokens: input_tokens ?? undefined,
      output_tokens: output_tokens ?? undefined,
      cost_usd: cost_microdollars === null ? undefined : cost_microdollars / 1e6,
    },
  }));
}
