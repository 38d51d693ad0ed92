import { limits } from "../../contract/limits.ts";
import { checkErasable } from "../../core/retention.ts";
import { laneOf, serverLane } from "../../store/commits/commit-queue.ts";
import { eraseKeptKeys, keepCreatingKey, oldKeptKeys } from "../../store/tasks/erase.ts";
import { tasksDiscardedBefore, tasksRetainedBefore } from "../../store/tasks/retention.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { damagedTask } from "./damage.ts";
import { changeEachTask, taskIfAny, tasksAtOnce } from "./writes.ts";

/** Erases some of the tasks that have been kept for as long as their plan says. True if more may be due. */
export async function eraseOldTasks(services: Services): Promise<boolean> {
  const { store, clock, erasureDates } = services;
  // Another server, or `admin`, may have moved an account to another plan.
  await erasureDates.load();
  const [now, limit] = [clock.trustedNow(), tasksAtOnce];
  const found = await Promise.all([
    tasksDiscardedBefore(store, { before: now - limits.retention, limit }),
    ...[...erasureDates.periods].map(([plan, period]) =>
      tasksRetainedBefore(store, { plan, before: now - period, limit }),
    ),
  ]);
  const ids = found.flat().map(({ id }) => id);
  const erased = await changeEachTask(services, ids, (batch, task) => batch.erase(task));
  return erased > 0 && found.some(({ length }) => length === limit);
}

/** The same for the request keys that deleted tasks leave behind. */
export async function eraseOldKeys({ store, commits, clock }: Services): Promise<boolean> {
  const ids = await oldKeptKeys(store, clock.trustedNow() - limits.retention, tasksAtOnce);
  if (ids.length === 0) return false;
  await commits.submit({ lane: serverLane, run: ({ transaction }) => eraseKeptKeys(transaction, ids) });
  return true;
}

export const retentionHandlers = {
  delete_task: ({ commits }, { task_id }, { caller }) =>
    commits.submit({
      lane: laneOf(caller),
      async run(batch) {
        const readable = await taskIfAny(batch, task_id);
        const task = readable ?? (await damagedTask(batch, task_id));
        // A damaged task can never finish, so it may be erased in any status.
        checkErasable(readable ?? { ...task, status: "failed" }, caller);
        await keepCreatingKey(batch.transaction, task_id, batch.now);
        await batch.erase(task);
        return { deleted: true };
      },
    }),
} satisfies Partial<Handlers>;
