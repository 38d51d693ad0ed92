import { DAY, limits } from "../../contract/limits.ts";
import { type PlanName, type Plans, planNames } from "../../contract/plans.ts";
import { isDiscarded, retainedFrom } from "../../core/retention.ts";
import type { Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import type { Store } from "../../store/store.ts";
import { accountsOnPlans } from "../../store/tasks/retention.ts";

/** Says when a task will be erased. Every view of a task asks, so the answer is kept in memory. */
export class ErasureDates {
  /** How long each plan that erases anything keeps a task, in milliseconds. */
  readonly periods = new Map<PlanName, number>();
  /** The accounts on those plans. */
  #accounts = new Map<string, { plan: PlanName; plan_changed_at: number | null }>();

  constructor(
    private readonly store: Store,
    plans: Plans,
  ) {
    for (const name of planNames) {
      const days = plans[name].retention_days;
      if (days !== null) this.periods.set(name, days * DAY);
    }
  }

  /** Reads the accounts again: as they are now, or as they will be once a batch has committed. */
  async load(batch?: Batch): Promise<void> {
    const rows = await accountsOnPlans(batch?.transaction ?? this.store, { plans: [...this.periods.keys()] });
    const keep = (): void => {
      this.#accounts = new Map(rows.map((account) => [account.id, account]));
    };
    if (batch) batch.afterCommit(keep);
    else keep();
  }

  /** Null if the task stays until it is deleted. */
  of(task: Task, deadline: number | null): number | null {
    const from = retainedFrom(task, deadline);
    if (from === null) return null;
    if (isDiscarded(task)) return from + limits.retention;
    const account = this.#accounts.get(task.requester.accountId);
    if (!account) return null;
    // A move to a plan that erases gives the owner its whole period to save old results, or to move back.
    return Math.max(from, account.plan_changed_at ?? 0) + (this.periods.get(account.plan) as number);
  }
}
