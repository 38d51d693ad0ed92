import { Logger, run } from "graphile-worker";
import pg from "pg";
import { type Driver, inFlight, Jobs, request, result } from "./driver.ts";

/** With the batching that its performance guide advises. It keeps no results, so the task stores its own. */
export async function open({ url }: { url: string }): Promise<Driver> {
  const pgPool = new pg.Pool({ connectionString: url, max: 24 });
  pgPool.on("error", console.error).on("connect", (client) => client.on("error", console.error));
  await pgPool.query("create table results (id text primary key, result text not null)");
  const jobs = new Jobs();
  const runner = await run({
    pgPool,
    concurrency: inFlight,
    noHandleSignals: true,
    logger: new Logger(() => () => {}),
    preset: { worker: { localQueue: { size: inFlight }, completeJobBatchDelay: 0, failJobBatchDelay: 0 } },
    taskList: {
      async task(payload) {
        const { id } = payload as { id: string };
        jobs.taken(id);
        await pgPool.query({
          name: "result",
          text: "insert into results values ($1, $2)",
          values: [id, result],
        });
        jobs.finished(id);
      },
    },
  });
  const lifecycle = (): Promise<number> => jobs.run((id) => runner.addJob("task", { id, request }));
  return {
    work: async () => void (await lifecycle()),
    pickup: lifecycle,
    count: async () => (await pgPool.query("select count(*)::int from results")).rows[0].count,
  };
}
