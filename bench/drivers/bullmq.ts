import { Queue, Worker } from "bullmq";
import { times } from "../support/numbers.ts";
import { type Driver, inFlight, Jobs, request, result } from "./driver.ts";

const workers = 8;

export async function open({ port }: { port: number }): Promise<Driver> {
  const connection = { host: "127.0.0.1", port };
  const queue = new Queue("tasks", { connection });
  const jobs = new Jobs();
  await Promise.all(
    times(workers, () =>
      new Worker(
        "tasks",
        async ({ id }) => {
          jobs.taken(id as string);
          return result;
        },
        { connection, concurrency: inFlight / workers },
      )
        .on("completed", ({ id }) => jobs.finished(id as string))
        .waitUntilReady(),
    ),
  );
  const run = (): Promise<number> => jobs.run((jobId) => queue.add("task", { request }, { jobId }));
  return { work: async () => void (await run()), pickup: run, count: () => queue.getCompletedCount() };
}
