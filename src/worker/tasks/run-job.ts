import { join } from "node:path";
import { SECOND } from "../../contract/limits.ts";
import { runCommand } from "../agents/command.ts";
import { addWorktree, planWorktree } from "../checkout/worktree.ts";
import { isWaiting } from "../state/journal.ts";
import { onAbort } from "../system/signals.ts";
import { deliver } from "./deliver.ts";
import type { Job } from "./job.ts";

/** How long a stopping worker gives the server to take what it has to say. */
const partingTime = 1.5 * SECOND;

/** Runs a task that was just claimed. `onJournalled` is called once a crash could no longer lose it. */
export function runNew(job: Job, onJournalled: () => void): Promise<void> {
  return whileHolding(job, async () => {
    const { signal, slot, worker } = job;
    let begun = false;
    await work(job, async () => {
      await slot.begin(signal);
      begun = true;
      await prepare(job, onJournalled);
      await drive(job);
    });
    // If the worker stops first, the next one replays the claim and runs the task.
    if (begun || job.entry.outcome || !worker.stopping.aborted) await conclude(job);
  });
}

/** Takes up an entry that an earlier run of the worker left. Only an agent that was waiting runs again. */
export function runRecovered(job: Job): Promise<void> {
  return whileHolding(job, async () => {
    if (!job.entry.outcome && isWaiting(job.entry)) await work(job, () => drive(job));
    await conclude(job);
  });
}

async function whileHolding(job: Job, run: () => Promise<void>): Promise<void> {
  const { assignment, worker } = job;
  const holding = assignment.hold(worker.config.leaseSeconds).catch((error) => job.fail(error));
  try {
    await run();
  } catch (error) {
    if (!assignment.isReleased && !worker.stopping.aborted) throw error;
  } finally {
    job.release();
    await holding;
  }
}

/** When this returns the agent's processes are gone, and the entry has an outcome unless it was cut short. */
async function work(job: Job, run: () => Promise<void>): Promise<void> {
  try {
    if (job.task.status === "interrupted") await job.assignment.renew();
    await run();
  } catch (error) {
    job.fail(error);
  }
  job.halt();
  let outcome = job.haltedWith;
  try {
    await job.family.end();
  } catch (error) {
    outcome = { action: "fail", note: (error as Error).message };
  }
  job.slot.end();
  if (outcome) job.settle(outcome);
}

async function prepare(job: Job, onJournalled: () => void): Promise<void> {
  const { entry, task, worker } = job;
  const { workspace } = worker.config;
  const earlier = task.follow_up_to
    ? worker.conversations.take(task.follow_up_to, task.requester_id)
    : undefined;
  entry.sessionId = earlier?.sessionId;
  entry.usage.earlierCost = earlier?.usage.cost?.amount ?? 0;
  if (earlier?.worktree?.end) {
    entry.worktree = { ...earlier.worktree, base: earlier.worktree.end, end: undefined };
  } else if (worker.worktrees) {
    entry.worktree = await planWorktree(
      workspace,
      join(worker.state.worktrees, `${entry.taskId}-${entry.attempt}`),
    );
  }
  job.save();
  onJournalled();
  if (entry.worktree) await addWorktree(workspace, entry.worktree);
}

async function drive(job: Job): Promise<void> {
  job.signal.throwIfAborted();
  if (job.worker.config.agent === "command") return runCommand(job);
  // Loaded on first use, so that an idle worker stays small.
  const { converse } = await import("../acp/converse.ts");
  return converse(job);
}

async function conclude(job: Job): Promise<void> {
  const { assignment, entry, worker } = job;
  if (worker.stopping.aborted && !entry.outcome && isWaiting(entry)) return;
  const stopListening = onAbort(worker.stopping, () =>
    setTimeout(() => assignment.release(), partingTime).unref(),
  );
  await deliver(job).finally(stopListening);
}
