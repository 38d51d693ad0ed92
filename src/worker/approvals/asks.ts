import { isRefusal } from "../connection.ts";
import type { Ask } from "../state/journal.ts";
import type { Job } from "../tasks/job.ts";

/** Puts a proposal or a question to the task. It is journalled first, so that a restart waits for the reply. */
export async function putAsk(job: Job, ask: Omit<Ask, "after">): Promise<Ask> {
  job.signal.throwIfAborted();
  if (job.entry.ask) throw new Error("You are already waiting for a reply. End your turn now to get it.");
  const asked = { ...ask, after: job.task.revision };
  job.worker.journal.save({ ...job.entry, ask: asked });
  job.entry.ask = asked;
  try {
    await send(job, asked);
    return asked;
  } catch (error) {
    if (isRefusal(error)) closeAsk(job);
    throw error;
  }
}

/** Sends the journalled ask, if the worker stopped before the server had it. */
export async function resendAsk(job: Job, ask: Ask): Promise<void> {
  const { task_id } = job.task;
  const { events } = await job.assignment.call((client, options) => client.getTask({ task_id }, options));
  if (!events.some(({ action, revision }) => action === ask.action && revision > ask.after))
    await send(job, ask);
}

function send({ assignment }: Job, { action, note, options, host }: Ask): Promise<void> {
  return assignment.write({ action, note, options, optional: host === undefined ? undefined : true });
}

/** Waits, for days if need be. Meanwhile other tasks have this one's run slot. */
export async function awaitReply(job: Job): Promise<void> {
  const { assignment, slot, signal } = job;
  await assignment.idle();
  if (!hasReply(job)) slot.end();
  job.save();
  await assignment.until(() => hasReply(job), signal);
  if (job.task.status === "interrupted") await assignment.renew();
  signal.throwIfAborted();
}

/** Call it just before the agent acts on the reply: from then on, a crash has cut the run short. */
export function closeAsk(job: Job): void {
  job.entry.ask = undefined;
  job.save();
}

/** Whether the task has moved on from the ask. Only meaningful once the ask has been sent. */
export function hasReply({ task }: Job): boolean {
  return task.status === "working" || task.status === "interrupted";
}

/** It is the server's record that counts, and only if it is of this very proposal. */
export function isApproved({ task: { approval } }: Job, ask: Ask): boolean {
  return (
    ask.action === "request_approval" && approval?.status === "approved" && approval.summary === ask.note
  );
}
