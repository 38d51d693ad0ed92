import { MINUTE, SECOND } from "../../contract/limits.ts";
import { runCommand } from "../agents/command.ts";
import { resendAsk } from "../approvals/asks.ts";
import { openCheckout } from "../checkout/lifecycle.ts";
import { checkReady } from "../readiness.ts";
import { review } from "../review/review.ts";
import { type Entry, isWaiting } from "../state/journal.ts";
import { removeTree } from "../system/files.ts";
import { onAbort, unlessAborted } from "../system/signals.ts";
import { asTrouble, blameWorker } from "../trouble.ts";
import { deliver } from "./deliver.ts";
import { Job, scratchFolderOf } from "./job.ts";
import { checkProject, plan } from "./plan.ts";

/** How long a stopping worker gives the server to take what it has to say. */
const partingTime = 1.5 * SECOND;
/** How long it can take to find that an agent does not start, or that its model does not answer. */
const longestFruitlessTry = 3 * MINUTE;

/**
 * Takes a task from wherever its entry stands, new or left by an earlier run of the worker, to its outcome.
 * `onBegun` is called once the task is in the journal and has a run slot.
 */
export async function runJob(job: Job, onBegun = (): void => {}): Promise<void> {
  const { assignment, entry, worker } = job;
  const holding = assignment.hold(worker.config.leaseSeconds).catch((error) => job.fail(error));
  let reopened: Entry | undefined;
  try {
    if (job.canGoOn) await work(job, onBegun);
    // The next run of the worker takes it up from here.
    if (worker.stopping.aborted && job.canGoOn) return job.saveIfPossible();
    const stopListening = onAbort(worker.stopping, () =>
      setTimeout(() => assignment.release(), partingTime).unref(),
    );
    reopened = await deliver(job).finally(stopListening);
  } catch (error) {
    if (!assignment.isReleased && !worker.stopping.aborted) throw error;
  } finally {
    job.release();
    await holding;
    await removeTree(scratchFolderOf(entry));
  }
  if (reopened) await runJob(new Job(worker, reopened, job.task));
}

/** When this returns the agent's processes are gone, and the entry has an outcome unless it was cut short. */
async function work(job: Job, onBegun: () => void): Promise<void> {
  try {
    await driveThroughPauses(job, onBegun);
    if (!job.signal.aborted || job.entry.outcome) job.worker.pause?.noteOutcome();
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

/** While the worker is in trouble of its own, the task and its lease are kept. */
async function driveThroughPauses(job: Job, onBegun: () => void): Promise<void> {
  const { entry, signal, worker } = job;
  for (;;) {
    const { spentMs } = entry;
    try {
      return await drive(job, onBegun);
    } catch (error) {
      const trouble = asTrouble(error);
      if (!trouble || !worker.pause || !job.canGoOn || signal.aborted) throw trouble ?? error;
      worker.pause.begin(trouble);
      await job.family.end();
      job.slot.end();
      // Otherwise a night of fruitless tries would use up the task's time-out.
      entry.spentMs = Math.max(spentMs, entry.spentMs - longestFruitlessTry);
      job.saveIfPossible();
      job.announcePause(trouble);
      await worker.pause.over(signal);
    }
  }
}

async function drive(job: Job, onBegun: () => void): Promise<void> {
  const { entry, signal, worker } = job;
  signal.throwIfAborted();
  if (job.task.status === "interrupted") await unlessAborted(signal, job.assignment.renew());
  await checkProject(job);
  if (entry.ask) await unlessAborted(signal, resendAsk(job, entry.ask));
  if (!isWaiting(entry)) {
    await worker.pause?.over(signal);
    await job.slot.begin(signal);
    await prepare(job, onBegun).catch(blameWorker);
  }
  signal.throwIfAborted();
  if (worker.config.agent === "command") {
    if (entry.result === undefined) await runCommand(job);
    return review(job);
  }
  // It is loaded on first use, so that an idle worker stays small.
  const { converse } = await import("../acp/converse.ts");
  return converse(job);
}

async function prepare(job: Job, onBegun: () => void): Promise<void> {
  const { entry, worker } = job;
  if (!entry.briefed && !entry.checkout?.readyAt) await plan(job);
  job.save();
  onBegun();
  checkReady(worker.config);
  await worker.sandbox.check();
  const { checkout } = entry;
  // The project's setup has a time-out of its own.
  if (checkout) await job.slot.withoutTimeout(() => openCheckout(job, checkout));
}
