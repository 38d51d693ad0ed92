import { basename } from "node:path";
import { fenced } from "../../contract/fenced.ts";
import { KiB } from "../../contract/limits.ts";
import { approverOwnsWorker, notTheOwner } from "../approvals/approvals.ts";
import { isApproved, putAsk } from "../approvals/asks.ts";
import { describeEarlierRuns, runOutside } from "../approvals/outside.ts";
import { withDiff } from "../approvals/proposed-diff.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { items, trustedGit } from "../checkout/git.ts";
import { combine, contains, fastForward, tipOf } from "../checkout/merging.ts";
import type { Ask, MergeStep } from "../state/journal.ts";
import { asNote, paragraphs } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import { runCheck } from "./check.ts";
import { describeFailure, mayReturn, type Verdict } from "./verdict.ts";

const mostCommitsNamed = 20;

/** Asks the owner to merge a commit, unless that cannot be done or falls to a later task. */
export async function proposeMerge(job: Job, checkout: Checkout, commit: string): Promise<Verdict> {
  const { entry, signal, worker } = job;
  const { repository, target } = checkout;
  const skip = (reason: string): Verdict => ({ next: "complete", note: `No merge was proposed: ${reason}.` });
  if (!(await approverOwnsWorker(job))) return skip(notTheOwner);
  const task_id = entry.taskId;
  const { merged_by } = await worker.connection.call(signal, (client, options) =>
    client.getTask({ task_id }, options),
  );
  if (merged_by) return skip(`task ${merged_by} builds on this work, and will propose to merge all of it`);
  const tip = target && (await tipOf(repository, target));
  if (!target || !tip)
    return notMerged("The repository was on no branch when the task began, or that branch is gone.");
  if (await contains(repository, tip, commit)) return skip(`${target} already has this work`);

  const step = { commit, target, tip };
  const combined = await combine(repository, tip, commit, mergeMessage(job, checkout));
  if (!combined) return returnToAgent(job, step, "conflicts with it");
  const command = worker.config.mergeCommand;
  const proposal = await describeMerge(job, checkout, step, command);
  // This is all that the merge would change, whoever made the commits that the target lacks.
  const note = await withDiff(job, proposal, { repository, from: tip, to: combined }, commit);
  const env = { INTRAY_BRANCH: checkout.branch, INTRAY_TARGET: target, INTRAY_COMMIT: commit };
  const outside = command ? { command, commit, env } : undefined;
  await putAsk(job, { action: "request_approval", note, merge: step, outside });
  return { next: "review" };
}

/** Acts on the owner's decision. */
export async function carryOutMerge(
  job: Job,
  checkout: Checkout,
  ask: Ask,
  step: MergeStep,
): Promise<Verdict> {
  const { entry, task, worker } = job;
  // A person has had their say, so the agent's tries and its time begin again.
  Object.assign(entry, { returns: 0, spentMs: 0 });
  if (!isApproved(job, ask)) {
    const note = task.approval?.note;
    if (!note || worker.config.agent === "command")
      return { next: "complete", note: "The merge was declined." };
    const heading =
      "A person reviewed your work, and declined to merge it as it is. Work on it further. They wrote:";
    return { next: "return", news: paragraphs(heading, fenced(note)) };
  }
  if (!ask.outside) return mergeLocally(job, checkout, step);
  const { succeeded, report } = await runOutside(job, checkout, ask.outside);
  return succeeded ? merged(job, step, report) : notMerged(report);
}

async function mergeLocally(job: Job, checkout: Checkout, step: MergeStep): Promise<Verdict> {
  const { repository } = checkout;
  const { commit, target } = step;
  const report = `Commit ${commit.slice(0, 12)} was merged into ${target}.`;
  for (;;) {
    const tip = await tipOf(repository, target);
    // The worker may have merged it, and died before it could note that.
    if (tip && (await contains(repository, tip, commit))) return merged(job, step, report);
    // With commits taken off the target, the merge could bring back some that the diff did not show.
    if (!tip || !(await contains(repository, tip, step.tip))) return { next: "review" };

    const combined = await combine(repository, tip, commit, mergeMessage(job, checkout));
    if (!combined) return returnToAgent(job, { ...step, tip }, "conflicts with it");
    const check = combined === commit ? undefined : await runCheck(job, checkout, combined);
    if (check?.status === "failed")
      return returnToAgent(
        job,
        { ...step, tip },
        "fails the check when it is merged with it",
        describeFailure(check),
      );

    job.signal.throwIfAborted();
    try {
      await fastForward(repository, target, combined);
      return merged(job, step, report);
    } catch (error) {
      if ((await tipOf(repository, target)) !== tip) continue;
      return notMerged(
        `Git would not move ${target}, and none of your files were touched. If uncommitted work is in the way, ` +
          "commit or stash it. Then retry this task, or merge its branch yourself.",
        fenced(asNote((error as Error).message, 2 * KiB)),
      );
    }
  }
}

function merged({ entry }: Job, { commit }: MergeStep, report: string): Verdict {
  entry.merged = { commit, report };
  return { next: "complete" };
}

/** The task fails, so that its owner is alerted and no dependent goes on as if the work had been merged. */
function notMerged(...reasons: (string | undefined)[]): Verdict {
  return { next: "fail", note: paragraphs("The work is finished, but it was not merged.", ...reasons) };
}

function returnToAgent(job: Job, { target, tip }: MergeStep, problem: string, details?: string): Verdict {
  const note = `The branch ${target} has moved, and the work ${problem}.`;
  if (!mayReturn(job)) return notMerged(note, details);
  const advice = `Run \`git merge ${tip}\`, which is where that branch is now. Make the two work together, and commit.`;
  return { next: "return", note, news: paragraphs(note, details, advice) };
}

function mergeMessage({ entry }: Job, { branch }: Checkout): string {
  return `Merge branch '${branch}'\n\n${entry.title.replace(/\p{Cc}/gu, " ")}\n`;
}

async function describeMerge(
  job: Job,
  { repository, branch }: Checkout,
  { commit, target, tip }: MergeStep,
  command?: string,
): Promise<string> {
  const { check, result = "" } = job.entry;
  const listing = ["rev-list", "--no-commit-header", "--format=%h %<(100,trunc)%s", `${tip}..${commit}`];
  const commits = items(await trustedGit(repository)(listing), "\n").map((line) => line.trimEnd());
  const unnamed = commits.length - mostCommitsNamed;
  return paragraphs(
    `Merge commit \`${commit}\` into \`${target}\`, in ${basename(repository)}. It is on the branch \`${branch}\`.`,
    command &&
      "To do so, the worker runs this once, outside the sandbox and in a clean checkout of that commit:",
    command && fenced(command, "sh"),
    command && describeEarlierRuns(job),
    check
      ? `The worker ran the project's check on this commit, and it ${check.status}.`
      : "The project has no check, so the worker has not tested this commit.",
    `The commits that \`${target}\` lacks:`,
    fenced(
      [...commits.slice(0, mostCommitsNamed), ...(unnamed > 0 ? [`and ${unnamed} more`] : [])].join("\n"),
    ),
    "The agent's own account, which the worker has not checked:",
    fenced(asNote(result, 2 * KiB)),
  );
}
