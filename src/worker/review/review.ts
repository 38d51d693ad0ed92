import { SECOND } from "../../contract/limits.ts";
import { awaitReply, closeAsk } from "../approvals/asks.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { saveWork } from "../checkout/lifecycle.ts";
import { allow, unlessAborted } from "../system/signals.ts";
import { paragraphs } from "../system/text.ts";
import { mustReadComments } from "../tasks/comments.ts";
import type { Job } from "../tasks/job.ts";
import { runCheck } from "./check.ts";
import { carryOutMerge, proposeMerge } from "./merge.ts";
import { describeFailure, mayReturn, type Verdict } from "./verdict.ts";

/**
 * Checks the work that the agent has finished, and has it merged if the task asks for that. When this returns,
 * either the task has its outcome or the agent's next turn is due. It can be repeated after a crash.
 */
export function review(job: Job): Promise<void> {
  const steps = takeSteps(job);
  // A step that has begun, such as a merge, gets time to end before the task is given another outcome.
  return unlessAborted(job.signal, steps).finally(() => allow(10 * SECOND, steps));
}

async function takeSteps(job: Job): Promise<void> {
  const { entry } = job;
  const checkout = entry.checkout as Checkout;
  while (entry.result !== undefined && !entry.outcome) {
    job.signal.throwIfAborted();
    const { ask } = entry;
    if (ask) await awaitReply(job);
    // The check and the merge command have time-outs of their own.
    const verdict = await job.slot.withoutTimeout(() =>
      ask?.merge ? carryOutMerge(job, checkout, ask, ask.merge) : examine(job, checkout),
    );
    job.signal.throwIfAborted();
    if (ask?.merge) entry.ask = undefined;
    follow(job, verdict);
  }
}

async function examine(job: Job, checkout: Checkout): Promise<Verdict> {
  const { entry, task } = job;
  // A plain command can end while a host that it asked for is undecided.
  if (entry.ask) closeAsk(job);
  const commit = await saveWork(job, checkout);
  if (commit === entry.merged?.commit) return { next: "complete" };
  if (commit === checkout.origin)
    return { next: "complete", note: task.merge && "Nothing was changed, so there is nothing to merge." };

  if (entry.check?.commit !== commit || entry.check.status === "failed")
    entry.check = await runCheck(job, checkout, commit);
  if (entry.check?.status === "failed" && mayReturn(job)) {
    return {
      next: "return",
      note: "The check failed, and the agent is working on it.",
      news: paragraphs(
        "Your work is not finished. The worker ran the project's check on a fresh checkout of it, and it failed:",
        describeFailure(entry.check),
        "Fix the cause. If your change is not the cause, say so in your result.",
      ),
    };
  }
  // Nobody should be asked to review what the agent is about to change.
  return task.merge && !mustReadComments(job) ? proposeMerge(job, checkout, commit) : { next: "complete" };
}

function follow(job: Job, verdict: Verdict): void {
  const { entry } = job;
  if (verdict.next === "fail") {
    job.settle({ action: "fail", note: verdict.note });
  } else if (verdict.next === "complete" && !mustReadComments(job)) {
    job.settle({ action: "complete", result: entry.result as string, note: verdict.note });
  } else if (verdict.next === "review") {
    job.save();
  } else {
    const { news, note } = verdict.next === "return" ? verdict : {};
    if (note) entry.returns = (entry.returns ?? 0) + 1;
    const unread = paragraphs(entry.merged?.report, news, "Then call finish again, with your whole result.");
    Object.assign(entry, { result: undefined, due: true, unread });
    job.save();
    if (note) job.remark(note);
  }
}
