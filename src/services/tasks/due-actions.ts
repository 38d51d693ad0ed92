import { nextDueAction } from "../../core/deadlines.ts";
import { expiry } from "../../core/lifecycle.ts";
import { server } from "../../core/task.ts";
import { tasksDue, tasksOverdue } from "../../store/tasks/tasks.ts";
import type { Services } from "../services.ts";
import { applyCommand, changeEachTask, tasksAtOnce } from "./writes.ts";

/** Ends some of the leases and deadlines that have run out. True if more may have. */
export async function runDueActions(services: Services): Promise<boolean> {
  const { store, clock } = services;
  const [limit, uptime] = [tasksAtOnce, clock.confirmedUptime];
  const found = await Promise.all([
    tasksDue(store, { time: uptime, limit }),
    tasksOverdue(store, { time: clock.now(), limit }),
  ]);
  const ids = found.flat().map(({ id }) => id);
  // A task whose chosen deadline has passed is expired by being read for a change.
  const changed = await changeEachTask(services, ids, async (batch, task) => {
    const due = nextDueAction(task);
    if (!due || due.at > uptime) return;
    if (due.action === "expire") await batch.apply(expiry(task, batch));
    else await applyCommand(services, batch, task, { actor: server, command: { action: "lapse" } });
  });
  return changed > 0 && found.some(({ length }) => length === limit);
}
