import type { PlanName } from "../../contract/plans.ts";
import type { Activity } from "../../core/activity.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

/** An account's counters. They are kept up with each commit, never summed. */
export interface AccountUsage {
  id: string;
  plan: PlanName;
  tasks: number;
  bytes: number;
  /** Rises whenever something that the owner's pages show has changed. */
  changes: number;
  activity: Activity;
}

const selectUsage = statement(({ db, oneOf }, { ids }: { ids: string[] }) =>
  db
    .selectFrom("usage")
    .innerJoin("accounts", "id", "account_id")
    .select(["id", "plan", "tasks", "bytes", "changes", "activity"])
    .where(oneOf("account_id", ids)),
);

export async function readUsage(connection: Connection, ids: string[]): Promise<AccountUsage[]> {
  return (await selectUsage(connection, { ids })).map((row) => ({
    ...row,
    activity: JSON.parse(row.activity),
  }));
}

export function usageRow({
  id,
  tasks,
  bytes,
  changes,
  activity,
}: Omit<AccountUsage, "plan">): Omit<Tables["usage"], "file_bytes"> {
  return { account_id: id, tasks, bytes, changes, activity: JSON.stringify(activity) };
}

export function accountTopic(id: string): string {
  return `account:${id}`;
}

/** Tells an account's open pages that something has changed. The batch also raises the account's `changes`. */
export function touchAccount({ announce }: Transaction, id: string): void {
  announce(accountTopic(id));
}
