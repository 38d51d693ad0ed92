import { createClient, type Task } from "../../client/index.ts";
import { type Config, readCredential } from "../config/config.ts";
import { newEntry } from "../state/journal.ts";
import { Job } from "../tasks/job.ts";
import { runJob } from "../tasks/run-job.ts";
import { withWorker } from "../worker.ts";

const trial = {
  title: "A first task for the new worker",
  request: "Say in one or two sentences what this workspace holds. Change nothing, and ask nothing.",
};

/** Runs one read-only task, which the worker's mailbox sends to itself, and gives the task as it ended. */
export async function runTrial(config: Config, signal: AbortSignal): Promise<Task> {
  const client = createClient(readCredential(config));
  const { mailbox_id: me } = await client.getMailbox();
  const settings: Config = {
    ...config,
    allowedPeers: [me],
    sandbox: config.sandbox === "none" ? "none" : "read-only",
    setup: undefined,
    check: undefined,
    budget: {},
    projects: {},
    delegateTo: [],
    worktrees: config.sandbox === "none" ? config.worktrees : false,
    timeoutSeconds: Math.min(config.timeoutSeconds, 300),
  };
  return withWorker(settings, { signal, log() {} }, async (worker) => {
    const { task_id, revision } = await client.createTask({ ...trial, recipient_id: me });
    const task = await client.updateTask({
      task_id,
      revision,
      action: "start",
      lease_seconds: config.leaseSeconds,
    });
    const job = new Job({ ...worker, pause: undefined }, newEntry(task), task);
    // Nobody is there to reply.
    job.assignment.on("change", () => {
      if (job.task.status.startsWith("awaiting_")) job.fail(new Error(`The agent asked: ${job.task.note}`));
    });
    await runJob(job);
    return job.task;
  });
}
