import { existsSync } from "node:fs";
import { join } from "node:path";
import { DAY, limits } from "../../contract/limits.ts";
import { copyTree, makeAccessible, removeTree } from "../system/files.ts";
import { paragraphs, tail } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import { patchName } from "../tasks/outputs.ts";
import { moveBranch, writePatch } from "./changes.ts";
import { type Checkout, checkOut } from "./checkout.ts";
import { collect } from "./collect.ts";
import { savedDependencies } from "./dependencies.ts";

const mostNamed = 20;

/** Makes the checkout that the journal plans, unless the agent already has it. */
export async function openCheckout(job: Job, checkout: Checkout): Promise<void> {
  if (checkout.readyAt) return;
  const { setup } = job.worker.config;
  checkout.dependencies = setup && (await savedDependencies(job, checkout, setup));
  checkout.objects = await checkOut(checkout, checkout.latest ?? checkout.base, checkout.root);
  // Some package managers install into the home folder. A follow-up keeps the home that it inherits.
  if (checkout.dependencies && !job.entry.sessionId) {
    await removeTree(job.home);
    await copyTree(join(checkout.dependencies, "home"), job.home);
  }
  // Files' times have fractions of a millisecond, and the clock's have none.
  checkout.readyAt = Date.now() + 1;
  job.save();
}

/** Commits all that is in the checkout, and puts it on the task's branch in the owner's repository. Gives the commit. */
export async function saveWork(job: Job, checkout: Checkout): Promise<string> {
  // Git would pass over a folder that it cannot read.
  await makeAccessible(checkout.root);
  const commit = await collect(job, checkout);
  await putOnBranch(checkout, commit);
  return commit;
}

/** A branch that the owner has taken over stays as it is, and the work goes on a new one. */
async function putOnBranch(checkout: Checkout, commit: string): Promise<void> {
  const { repository, origin, branch } = checkout;
  for (let copy = 2; !(await moveBranch({ repository, from: origin, to: commit }, checkout.branch)); copy++)
    checkout.branch = `${branch}-${copy}`;
  checkout.latest = commit;
}

/**
 * Turns the checkout into a branch and a patch, and removes it if they hold all of it. Otherwise it is set
 * aside. Gives what the task's note should say. It never throws, since the result must still be delivered.
 */
export async function closeCheckout(job: Job, checkout: Checkout): Promise<string> {
  if (checkout.report !== undefined) return checkout.report;
  const { entry, worker } = job;
  const { repository, root, origin, base } = checkout;
  try {
    if (checkout.readyAt && !checkout.end && existsSync(root)) checkout.end = await saveWork(job, checkout);
    else if (checkout.end) await putOnBranch(checkout, checkout.end);
    job.save();
    const { end, branch, leftOut = [] } = checkout;
    await writePatch(
      { repository, from: base, to: end ?? base },
      join(worker.journal.outbox(entry), patchName),
    );

    const names = [
      ...leftOut.slice(0, mostNamed),
      ...(leftOut.length > mostNamed ? [`and ${leftOut.length - mostNamed} more`] : []),
    ];
    const omission = leftOut.length > 0 && `Not in any commit: ${tail(names.join(", "))}.`;
    const kept = omission && (await worker.kept.addCheckout(entry, root, omission, limits.retention));
    await removeTree(root);
    checkout.report = paragraphs(
      end && end !== origin && `The work is on the branch ${branch}, at ${end.slice(0, 12)}.`,
      kept && `${omission} The worker keeps the checkout for ${limits.retention / DAY} days, in ${kept}.`,
    );
  } catch (error) {
    const problem = `The changes could not be collected: ${(error as Error).message}`;
    const kept = await worker.kept.addCheckout(entry, root, problem).catch(() => root);
    checkout.report = paragraphs(problem, `They stay in ${kept} until someone deletes them.`);
  }
  job.saveIfPossible();
  return checkout.report;
}
