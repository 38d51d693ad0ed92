import { join } from "node:path";
import { SECOND } from "../../contract/limits.ts";
import { runCommand } from "../agents/command.ts";
import { planCheckout } from "../checkout/checkout.ts";
import { succeeds, trustedGit } from "../checkout/git.ts";
import { openCheckout } from "../checkout/lifecycle.ts";
import { checkReady } from "../readiness.ts";
import { isWaiting } from "../state/journal.ts";
import { removeTree } from "../system/files.ts";
import { onAbort, unlessAborted } from "../system/signals.ts";
import { asNote, paragraphs } from "../system/text.ts";
import { asTrouble, blameWorker, type Trouble } from "../trouble.ts";
import { deliver } from "./deliver.ts";
import { type Job, scratchFolderOf } from "./job.ts";

/** How long a stopping worker gives the server to take what it has to say. */
const partingTime = 1.5 * SECOND;

/**
 * Takes a task from wherever its entry stands, new or left by an earlier run of the worker, to its outcome.
 * `onBegun` is called once the task is in the journal and has a run slot.
 */
export async function runJob(job: Job, onBegun = (): void => {}): Promise<void> {
  const { assignment, entry, worker } = job;
  const holding = assignment.hold(worker.config.leaseSeconds).catch((error) => job.fail(error));
  let leaveWorkspace: (() => void) | undefined;
  try {
    if (job.canGoOn) {
      leaveWorkspace = await worker.workspaceLock?.acquire();
      await work(job, onBegun);
    }
    // The next run of the worker takes it up from here.
    if (worker.stopping.aborted && job.canGoOn) return job.saveIfPossible();
    const stopListening = onAbort(worker.stopping, () =>
      setTimeout(() => assignment.release(), partingTime).unref(),
    );
    await deliver(job).finally(stopListening);
  } catch (error) {
    if (!assignment.isReleased && !worker.stopping.aborted) throw error;
  } finally {
    leaveWorkspace?.();
    job.release();
    await holding;
    await removeTree(scratchFolderOf(entry));
  }
}

/** When this returns the agent's processes are gone, and the entry has an outcome unless it was cut short. */
async function work(job: Job, onBegun: () => void): Promise<void> {
  const { pause } = job.worker;
  try {
    for (let announced = false; ; announced = true) {
      try {
        await drive(job, onBegun);
        if (!job.signal.aborted || job.entry.outcome) pause?.noteOutcome();
        break;
      } catch (error) {
        const trouble = asTrouble(error);
        if (!trouble || !pause || !job.canGoOn || job.signal.aborted) throw trouble ?? error;
        pause.begin(trouble);
        await standBy(job, announced ? undefined : trouble);
      }
    }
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

/** Keeps the task, and its lease, until the worker's pause is over. */
async function standBy(job: Job, news?: Trouble): Promise<void> {
  await job.family.end();
  job.slot.end();
  job.saveIfPossible();
  if (news && job.task.status === "working") {
    const note = asNote(
      paragraphs("The worker is paused, and will go on with this task by itself.", news.message),
    );
    job.assignment.write({ action: "progress", note }).catch(() => {});
  }
  await job.worker.pause?.over(job.signal);
}

async function drive(job: Job, onBegun: () => void): Promise<void> {
  const { entry, signal, worker } = job;
  signal.throwIfAborted();
  if (job.task.status === "interrupted") await unlessAborted(signal, job.assignment.renew());
  if (!isWaiting(entry)) {
    await worker.pause?.over(signal);
    await job.slot.begin(signal);
    await prepare(job, onBegun).catch(blameWorker);
  }
  signal.throwIfAborted();
  if (worker.config.agent === "command") return runCommand(job);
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

/**
 * Decides where the task will work. A follow-up carries on where the earlier task left off. This is done
 * again after a pause, since the owner may have committed a fix for whatever caused it.
 */
async function plan({ entry, task, worker }: Job): Promise<void> {
  const { workspace } = worker.config;
  const earlier = task.follow_up_to
    ? worker.conversations.take(task.follow_up_to, task.requester_id)
    : undefined;
  if (earlier) {
    Object.assign(entry, { place: earlier.place, sessionId: earlier.sessionId, buildsOn: earlier.commits });
    entry.usage.earlierCost = earlier.usage.cost?.amount ?? 0;
    worker.journal.save(entry);
  }
  if (!worker.usesCheckouts) return;
  const checkout = await planCheckout(workspace, join(worker.state.tasks, entry.place, "checkout"), entry);
  const { buildsOn } = entry;
  // The owner may have deleted the earlier branch, and git its commits.
  const canBuild = buildsOn && (await succeeds(trustedGit(workspace)(["cat-file", "-e", buildsOn.end])));
  entry.checkout = canBuild ? { ...checkout, origin: buildsOn.origin, base: buildsOn.end } : checkout;
}
