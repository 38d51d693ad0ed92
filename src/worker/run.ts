import { randomUUID } from "node:crypto";
import type { Task } from "../client/index.ts";
import { HOUR, limits } from "../contract/limits.ts";
import { removeWorktree } from "./checkout/worktree.ts";
import type { Config } from "./config/config.ts";
import { isRefusal } from "./connection.ts";
import { type Entry, newEntry } from "./state/journal.ts";
import { readRecord, writeRecord } from "./state/state.ts";
import { ProcessFamily } from "./system/processes.ts";
import { Job } from "./tasks/job.ts";
import { runNew, runRecovered } from "./tasks/run-job.ts";
import { screenTasks } from "./tasks/screening.ts";
import { type Worker, type WorkerOptions, withWorker } from "./worker.ts";

export interface RunOptions extends WorkerOptions {
  /** Called once the worker is set up, whether or not the server can be reached. */
  onReady?(): void;
}

/** Takes tasks until `signal` aborts, and returns once its agents are gone. */
export function runWorker(config: Config, options: RunOptions): Promise<void> {
  return withWorker(config, options, async (worker) => {
    const { conversations, journal, log, stopping } = worker;
    const entries = journal.entries();
    await Promise.all(entries.map(({ mark }) => new ProcessFamily(mark).end()));
    // The saved key is replayed, in case its claim took a task that never reached the journal.
    const saved = readRecord<string>(worker.state.claimKey);
    const claimKey =
      saved && !entries.some((entry) => entry.claimKey === saved) ? saved : newClaimKey(worker);

    conversations.forgetOld();
    const tidying = setInterval(() => conversations.forgetOld(), HOUR);
    const jobs = new Jobs(worker);
    for (const entry of entries) jobs.add(entry, () => recover(worker, entry));
    log(`Waiting for tasks, to run with ${config.agent} in ${config.workspace}.`);
    options.onReady?.();

    const loops = [claimTasks(worker, jobs, claimKey), screenTasks(worker)];
    await Promise.all(loops.map((loop) => loop.catch((error) => stopping.aborted || worker.fail(error))));
    clearInterval(tidying);
    await jobs.ended();
    log("Stopped.");
  });
}

/** The jobs under way. A task's next attempt waits until its last one has been cleared away. */
class Jobs {
  private readonly latest = new Map<string, Promise<void>>();

  constructor(private readonly worker: Worker) {}

  add({ taskId }: Entry, run: () => Promise<void>): Promise<void> {
    const { stopping, log } = this.worker;
    const job = (this.latest.get(taskId) ?? Promise.resolve())
      .then(run)
      .catch((error) => {
        // Its entry stays for the next start, and its lease lapses, so the other tasks can go on.
        if (!stopping.aborted) log(`Could not end ${taskId}: ${error.message}`);
      })
      .finally(() => this.latest.get(taskId) === job && this.latest.delete(taskId));
    this.latest.set(taskId, job);
    return job;
  }

  async ended(): Promise<void> {
    await Promise.all(this.latest.values());
  }
}

async function claimTasks(worker: Worker, jobs: Jobs, firstKey: string): Promise<never> {
  for (let key = firstKey; ; key = newClaimKey(worker)) {
    // The slot is not held while the claim waits, since a task that has had its decision may want it.
    await worker.slots.waitForUnlock();
    const task = await claim(worker, key);
    if (!task) continue;
    const entry = newEntry(task, key);
    worker.log(`Took ${task.task_id}.`);
    await new Promise<void>((onJournalled) => {
      void jobs.add(entry, () => runNew(new Job(worker, entry, task), onJournalled)).then(onJournalled);
    });
    worker.stopping.throwIfAborted();
  }
}

async function claim({ config, connection, stopping }: Worker, request_key: string): Promise<Task | null> {
  const { allowedPeers: from, leaseSeconds: lease_seconds } = config;
  const request = { request_key, from, lease_seconds, wait_seconds: limits.waitSeconds };
  try {
    return (await connection.call(stopping, (client, options) => client.claimTask(request, options))).task;
  } catch (error) {
    // Only a replayed key meets these: its task has moved on, or the configuration has changed.
    if (isRefusal(error, "stale_attempt", "task_not_found", "idempotency_conflict")) return null;
    throw error;
  }
}

function newClaimKey({ state }: Worker): string {
  const key = randomUUID();
  writeRecord(state.claimKey, key);
  return key;
}

async function recover(worker: Worker, entry: Entry): Promise<void> {
  const { config, connection, journal, log, stopping } = worker;
  const task = await connection
    .call(stopping, (client, options) => client.getTask({ task_id: entry.taskId }, options))
    .catch((error) => {
      if (!isRefusal(error, "task_not_found")) throw error;
    });
  if (task) return runRecovered(new Job(worker, entry, task));

  if (entry.worktree?.end) await removeWorktree(config.workspace, entry.worktree);
  if (entry.outcome?.action === "complete") {
    const folder = journal.keep(entry, "The server no longer has the task.", entry.outcome.result);
    log(`Kept the work on ${entry.taskId} in ${folder}.`);
  }
  journal.forget(entry);
}
