import { PgBoss } from "pg-boss";
import { type Driver, inFlight, Jobs, request, result } from "./driver.ts";

/** With notifications on, and jobs fetched and completed in batches. */
export async function open({ url }: { url: string }): Promise<Driver> {
  const boss = new PgBoss({ connectionString: url, max: 12, useListenNotify: true });
  await boss.start();
  await boss.createQueue("tasks", { notify: true });
  const jobs = new Jobs();
  const options = {
    batchSize: inFlight / 2,
    localConcurrency: 2,
    burstWhenBatchFull: true,
    pollingIntervalSeconds: 0.5,
    notifyPollingIntervalSeconds: 0.5,
  };
  await boss.work<{ id: string }>("tasks", options, async (batch) => {
    for (const { data } of batch) jobs.taken(data.id);
    // Completed here, because `work` gives no sign of when its own completion is on disk.
    await boss.complete(
      "tasks",
      batch.map(({ id }) => id),
      { result },
    );
    for (const { data } of batch) jobs.finished(data.id);
  });
  const lifecycle = (): Promise<number> => jobs.run((id) => boss.send("tasks", { id, request }));
  const completed = "select count(*)::int from pgboss.job where name = 'tasks' and state = 'completed'";
  return {
    work: async () => void (await lifecycle()),
    pickup: lifecycle,
    count: async () => (await boss.getDb().executeSql(completed)).rows[0].count,
  };
}
