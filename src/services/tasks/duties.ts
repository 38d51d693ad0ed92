import { limits, SECOND } from "../../contract/limits.ts";
import { excuseOutage, nextDuty } from "../../core/schedule.ts";
import { server, type Task } from "../../core/task.ts";
import type { Batch } from "../../store/batch.ts";
import { dueTaskIds, runningTaskIds } from "../../store/tasks.ts";
import type { Services } from "../services.ts";
import { applyCommand, currentTask } from "./writes.ts";

/** Small enough that no request waits long behind it. */
export const chunk = 32;

/** The tasks are read again under the write lock, so with several servers each duty is still done once. */
function forEachTask(
  { commits }: Services,
  ids: string[],
  act: (batch: Batch, task: Task) => Promise<unknown>,
): Promise<void> {
  return commits.submit({
    prepare(batch) {
      for (const id of ids) batch.tasks.want(id);
    },
    async run(batch) {
      for (const id of ids) {
        const task = await batch.tasks.get(id);
        if (task) await act(batch, task);
      }
    },
  });
}

/** Lapses, expires or erases some of the tasks that are due. True if more may be. */
export async function sweepTasks(services: Services, { lapses = true } = {}): Promise<boolean> {
  const ids = await dueTaskIds(services.store, services.clock.now(), chunk);
  if (ids.length === 0) return false;
  await forEachTask(services, ids, async (batch, stored) => {
    const task = await currentTask(batch, stored.id);
    const duty = nextDuty(task);
    if (!duty || duty.at > batch.now || (duty.action === "lapse" && !lapses)) return;
    if (duty.action === "erase") await batch.erase(task);
    else await applyCommand(services, batch, task, { actor: server, command: { action: duty.action } });
  });
  return ids.length === chunk;
}

/** Stops every lease's clock for the time in which no server could have heard a renewal. */
export async function excuseLeases(services: Services, outage: number): Promise<void> {
  const ids = await runningTaskIds(services.store, services.clock.now() + limits.leaseSeconds * SECOND);
  for (let start = 0; start < ids.length; start += chunk) {
    await forEachTask(services, ids.slice(start, start + chunk), async (batch, before) => {
      const task = excuseOutage(before, outage, batch.now);
      if (task !== before) await batch.apply({ before, task });
    });
  }
}
