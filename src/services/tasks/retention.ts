import { DAY, limits } from "../../contract/limits.ts";
import { type PlanName, planNames } from "../../contract/plans.ts";
import { checkErasable, isDiscarded, retainedFrom } from "../../core/retention.ts";
import type { Task } from "../../core/task.ts";
import { eraseMessages, oldMessageIds } from "../../store/messages/messages.ts";
import { eraseKeptKeys, keepCreatingKey, oldKeptKeys } from "../../store/tasks/erase.ts";
import { accountsOnPlans, tasksDiscardedBefore, tasksRetainedBefore } from "../../store/tasks/retention.ts";
import type { Handlers } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { changeEachTask, currentTask, tasksInOneWrite } from "./writes.ts";

const smallRowsInOneWrite = 128;

/** Erases what has been kept for long enough, and says when a task's turn will come. */
export class Retention {
  /** How long each plan that erases anything keeps a task, in milliseconds. */
  readonly #periods = new Map<PlanName, number>();
  /** The accounts on those plans. */
  #accounts = new Map<string, { plan: PlanName; plan_changed_at: number | null }>();

  constructor(private readonly services: Services) {
    for (const name of planNames) {
      const days = services.plans[name].retention_days;
      if (days !== null) this.#periods.set(name, days * DAY);
    }
  }

  /** Call this after a change of an account's plan. Every sweep does, for changes that others made. */
  async reloadAccounts(): Promise<void> {
    const accounts = await accountsOnPlans(this.services.store, { plans: [...this.#periods.keys()] });
    this.#accounts = new Map(accounts.map((account) => [account.id, account]));
  }

  /** Null if the task stays until it is deleted. */
  erasesAt(task: Task, deadline: number | null): number | null {
    const from = retainedFrom(task, deadline);
    if (from === null) return null;
    if (isDiscarded(task)) return from + limits.retention;
    const account = this.#accounts.get(task.requester.accountId);
    if (!account) return null;
    // A move to a plan that erases gives the owner its whole period to save old results, or to move back.
    return Math.max(from, account.plan_changed_at ?? 0) + (this.#periods.get(account.plan) as number);
  }

  /** True if more may be due. */
  async eraseSome(): Promise<boolean> {
    await this.reloadAccounts();
    const now = this.services.clock.trustedNow();
    return [await this.#eraseTasks(now), await this.#eraseSmallRows(now - limits.retention)].includes(true);
  }

  async #eraseTasks(now: number): Promise<boolean> {
    const { services } = this;
    const limit = tasksInOneWrite;
    const found = await Promise.all([
      tasksDiscardedBefore(services.store, { before: now - limits.retention, limit }),
      ...[...this.#periods].map(([plan, period]) =>
        tasksRetainedBefore(services.store, { plan, before: now - period, limit }),
      ),
    ]);
    const ids = found.flat().map(({ id }) => id);
    const erased = await changeEachTask(services, ids, (batch, task) => batch.erase(task));
    return erased > 0 && found.some(({ length }) => length === limit);
  }

  async #eraseSmallRows(before: number): Promise<boolean> {
    const { store } = this.services;
    const [messages, keys] = await Promise.all([
      oldMessageIds(store, before, smallRowsInOneWrite),
      oldKeptKeys(store, before, smallRowsInOneWrite),
    ]);
    if (messages.length + keys.length === 0) return false;
    await store.write((transaction) =>
      Promise.all([eraseMessages(transaction, messages), eraseKeptKeys(transaction, keys)]),
    );
    return Math.max(messages.length, keys.length) === smallRowsInOneWrite;
  }
}

export const retentionHandlers = {
  delete_task: ({ commits }, { task_id }, { caller }) =>
    commits.submit({
      async run(batch) {
        const task = await currentTask(batch, task_id);
        checkErasable(task, caller);
        await keepCreatingKey(batch.transaction, task_id, batch.now);
        await batch.erase(task);
        return { deleted: true };
      },
    }),
} satisfies Partial<Handlers>;
