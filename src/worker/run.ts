import { randomUUID } from "node:crypto";
import { setImmediate as nextTick } from "node:timers/promises";
import type { Task } from "../client/index.ts";
import { HOUR, limits } from "../contract/limits.ts";
import type { Config } from "./config/config.ts";
import { isRefusal } from "./connection.ts";
import type { Pause } from "./pause.ts";
import { checkReady } from "./readiness.ts";
import { reportPauses } from "./report-pauses.ts";
import { type Entry, newEntry } from "./state/journal.ts";
import { readRecord, writeRecord } from "./state/state.ts";
import { tidy } from "./state/tidy.ts";
import { upgradeState } from "./state/upgrade.ts";
import { removeTree } from "./system/files.ts";
import { ProcessFamily } from "./system/processes.ts";
import { Job, scratchFolderOf } from "./tasks/job.ts";
import { runJob } from "./tasks/run-job.ts";
import { screenTasks } from "./tasks/screening.ts";
import { asTrouble, Trouble } from "./trouble.ts";
import { type Worker, type WorkerOptions, withWorker } from "./worker.ts";

export interface RunOptions extends WorkerOptions {
  /** Called once the worker is set up, whether or not the server can be reached. */
  onReady?(): void;
}

/** Takes tasks until `signal` aborts, and returns once its agents are gone. */
export function runWorker(config: Config, options: RunOptions): Promise<void> {
  return withWorker(config, options, async (worker) => {
    const { journal, log, stopping } = worker;
    for (const entry of journal.entries()) {
      await new ProcessFamily(entry.mark).end();
      await removeTree(scratchFolderOf(entry));
    }
    await upgradeState(worker);
    const entries = journal.entries();
    // The saved key is replayed, in case its claim took a task that never reached the journal.
    const saved = readRecord<string>(worker.state.claimKey);
    const claimKey = entries.some((entry) => entry.claimKey === saved) ? undefined : saved;

    const tidyUp = (): Promise<void> =>
      tidy(worker).catch((error) => log(`Could not tidy up: ${error.message}`));
    await tidyUp();
    const tidying = setInterval(tidyUp, HOUR);
    reportPauses(worker);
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
    const { stopping, log, workspaceLock } = this.worker;
    const earlier = this.latest.get(taskId) ?? Promise.resolve();
    const runNext = (): Promise<void> => earlier.then(run);
    // The lock is asked for at once, so that after a restart no new task gets in before one that is half done.
    const job = (workspaceLock ? workspaceLock.runExclusive(runNext) : runNext())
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

async function claimTasks(worker: Worker & { pause: Pause }, jobs: Jobs, savedKey?: string): Promise<never> {
  const { config, state, stopping } = worker;
  for (let key = savedKey ?? randomUUID(); ; key = randomUUID()) {
    // The new key is saved at once. A replay of the last one would run its task a second time.
    await pauseUntil(worker, () => writeRecord(state.claimKey, key));
    await untilFree(worker);
    await pauseUntil(worker, () => checkReady(config));
    const task = await claim(worker, key);
    if (!task) continue;
    const entry = newEntry(task, key);
    worker.log(`Took ${task.task_id}.`);
    await new Promise<void>((onBegun) => {
      void jobs.add(entry, () => runJob(new Job(worker, entry, task), onBegun)).then(onBegun);
    });
    stopping.throwIfAborted();
  }
}

/** Pauses the worker for as long as the step fails. */
async function pauseUntil({ pause, stopping }: Worker & { pause: Pause }, step: () => void): Promise<void> {
  for (;;) {
    try {
      return step();
    } catch (error) {
      pause.begin(asTrouble(error) ?? new Trouble((error as Error).message));
      await pause.over(stopping);
    }
  }
}

/** No slot is held while a claim waits, since a task that has had its decision may want it. */
async function untilFree({
  pause,
  slots,
  stopping,
  workspaceLock,
}: Worker & { pause: Pause }): Promise<void> {
  do {
    await pause.over(stopping);
    await slots.waitForUnlock();
    await workspaceLock?.waitForUnlock();
    // The tasks that the worker already has go first.
    await nextTick();
  } while (pause.isOn || slots.isLocked() || workspaceLock?.isLocked());
  stopping.throwIfAborted();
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

async function recover(worker: Worker, entry: Entry): Promise<void> {
  const { connection, journal, kept, log, stopping } = worker;
  const task = await connection
    .call(stopping, (client, options) => client.getTask({ task_id: entry.taskId }, options))
    .catch((error) => {
      if (!isRefusal(error, "task_not_found")) throw error;
    });
  if (task) return runJob(new Job(worker, entry, task));

  const reason = "The server no longer has the task.";
  const { checkout, outcome } = entry;
  if (checkout?.readyAt && checkout.report === undefined)
    await kept.addCheckout(entry, checkout.root, reason);
  if (outcome?.action === "complete") {
    log(
      `Kept the work on ${entry.taskId} in ${kept.addOutcome(entry, journal.outbox(entry), reason, outcome.result)}.`,
    );
  }
  journal.forget(entry);
}
