import { newId } from "../../contract/ids.ts";
import { SECOND } from "../../contract/limits.ts";
import { unfinishedStatuses } from "../../contract/statuses.ts";
import { withWorkerPause } from "../../core/deadlines.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import { erasePause, readPauses, writePause } from "../../store/mailboxes/pauses.ts";
import { listTaskIds, type TaskSearch } from "../../store/tasks/task-lists.ts";
import type { Agent } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { changeEachTask, tasksAtOnce } from "../tasks/writes.ts";
import { isoTime } from "../time/iso-time.ts";

/** Doing this twice for one pause changes nothing, so a report that was cut short can be repeated. */
async function postponeDeadlines(services: Services, worker: Agent, untilUptime: number): Promise<void> {
  const search: TaskSearch = {
    mailboxes: [worker.id],
    role: "worker",
    statuses: unfinishedStatuses,
    order: "asc",
    limit: tasksAtOnce,
  };
  for (let after: string | undefined = ""; after !== undefined; ) {
    const ids: string[] = await listTaskIds(services.store, { ...search, after }, services.clock.now());
    await changeEachTask(
      services,
      ids,
      async (batch, before) => {
        const task = withWorkerPause(before, untilUptime, batch);
        if (task !== before) await batch.apply({ before, task });
      },
      laneOf(worker),
    );
    after = ids.at(-1);
  }
}

export const pauseHandlers = {
  async report_pause(services, { seconds, ...reported }, { caller }) {
    const { until, untilUptime } = await services.commits.submit({
      lane: laneOf(caller),
      async run(batch) {
        const { transaction, vault, now, uptime } = batch;
        const earlier = (await readPauses(transaction, vault, [caller.id])).get(caller.id);
        const isNew = earlier?.episode !== reported.episode;
        const alertId = earlier && !isNew ? earlier.alertId : newId(now);
        const until = now + seconds * SECOND;
        await writePause(transaction, vault, caller.id, { ...reported, alertId, until });
        if (isNew) batch.accountAlerts.push({ accountId: caller.accountId, id: alertId, alert: "pause" });
        return { until, untilUptime: uptime + seconds * SECOND };
      },
    });
    await postponeDeadlines(services, caller, untilUptime);
    return { cause: reported.cause, reason: reported.reason, until: isoTime(until) };
  },

  async end_pause({ commits }, _, { caller }) {
    await commits.transact(caller, (transaction) => erasePause(transaction, caller.id));
    return { ended: true };
  },
} satisfies Partial<Handlers>;
