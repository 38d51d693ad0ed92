import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { limits } from "../../contract/limits.ts";
import { closeCheckout } from "../checkout/lifecycle.ts";
import { isRefusal } from "../connection.ts";
import type { Entry, Outcome } from "../state/journal.ts";
import { ifPresent } from "../state/state.ts";
import { removeUnusedPlaces } from "../state/tidy.ts";
import { asNote, paragraphs } from "../system/text.ts";
import type { Update } from "./assignment.ts";
import { hasUnreadComments, mustReadComments } from "./comments.ts";
import { cancelled, type Job } from "./job.ts";
import { uploadOutbox } from "./outputs.ts";
import { cancelSubtasks } from "./subtasks.ts";

const cutShort = "The worker stopped while the agent was running. What it had begun may be half done.";

/**
 * Hands the server what came of a job whose processes are gone. Every step can be repeated after a crash.
 * If a comment has come since the agent finished, it gives the entry with which the work goes on instead.
 */
export async function deliver(job: Job): Promise<Entry | undefined> {
  const { assignment, entry, worker } = job;
  const { journal, kept, log } = worker;
  const { outcome } = entry;
  if (mustGoOn(job)) return reopen(job);
  const report = entry.checkout ? await closeCheckout(job, entry.checkout) : "";
  // This comes before the task ends, since its follow-up or its retry may come at once.
  rememberConversation(job);
  await cancelSubtasks(job);

  const problems: string[] = [];
  if (outcome && outcome.action !== "cancelled") {
    // A command can end while a host that it asked for is undecided, and nothing steps past an approval.
    if (outcome.action === "complete" && entry.ask) {
      await assignment.until(
        ({ status }) => status !== "awaiting_approval" || !!assignment.loss,
        worker.stopping,
      );
    }
    problems.push(...(await uploadOutbox(job)));
  }
  await job.log.flush();
  const refusal = outcome ? await send(job, withNotes(job, outcome, [report, ...problems])) : cutShort;
  if (mustGoOn(job)) return reopen(job);
  if (refusal) await letGo(job, refusal, report);

  const result = outcome?.action === "complete" ? refusal && outcome.result : entry.result;
  const outbox = journal.outbox(entry);
  if (result || ifPresent(() => readdirSync(outbox))?.length) {
    const why = (outcome || !assignment.loss) && refusal;
    const reason = paragraphs(why || problems.join(" ") || `The task was ${job.task.status}.`, report);
    log(`Kept the work on ${entry.taskId} in ${kept.addOutcome(entry, outbox, reason, result)}.`);
  }
  journal.forget(entry);
  log(
    outcome || assignment.loss ? `Ended ${entry.taskId}: ${job.task.status}.` : `Cut ${entry.taskId} short.`,
  );
  await removeUnusedPlaces(worker, [entry.place]);
  return undefined;
}

/** Whether the agent finished without a comment that it can still be given. */
function mustGoOn(job: Job): boolean {
  const { checkout, outcome } = job.entry;
  const isOpen = !job.assignment.loss && job.task.status !== "cancel_requested";
  const hasLostCheckout = checkout?.report !== undefined && !checkout.end;
  return isOpen && outcome?.action === "complete" && !hasLostCheckout && mustReadComments(job);
}

function reopen({ entry, worker }: Job): Entry {
  const { checkout } = entry;
  const wasClosed = checkout?.end !== undefined;
  const reopened: Entry = {
    ...entry,
    // The mark is also in the keys of uploads, and the files may differ next time.
    mark: randomUUID(),
    outcome: undefined,
    result: undefined,
    due: true,
    unread: "Your task was not finished, because of a comment. Call finish again, with your whole result.",
    checkout: wasClosed
      ? { ...checkout, readyAt: undefined, leftOut: undefined, end: undefined, report: undefined }
      : checkout,
  };
  worker.journal.save(reopened);
  return reopened;
}

function rememberConversation({ entry, task, worker }: Job): void {
  try {
    worker.conversations.remember(entry, task.requester_id);
  } catch (error) {
    worker.log(`Could not keep the conversation of ${entry.taskId}: ${(error as Error).message}`);
  }
}

function withNotes(job: Job, outcome: Outcome, remarks: string[]): Update {
  const { check, checkout, merged } = job.entry;
  const findings = [
    check?.status === "failed" && check.commit === checkout?.end && "The project's check fails on this work.",
    outcome.action === "complete" && hasUnreadComments(job) && "A comment came too late to be read.",
  ];
  const ours = asNote(paragraphs(...findings, ...remarks, merged?.report), limits.noteBytes / 2);
  // However long the agent's own words are, they must not push out where its work is.
  const theirs = outcome.note && asNote(outcome.note, limits.noteBytes - Buffer.byteLength(ours) - 2);
  return { ...outcome, note: paragraphs(theirs, ours) || undefined };
}

/** Gives the reason if the server will not take the outcome. */
async function send(job: Job, update: Update): Promise<string | undefined> {
  const { assignment } = job;
  try {
    if (!assignment.loss) await assignment.write(update, () => !mustGoOn(job));
  } catch (error) {
    if (!isRefusal(error)) throw error;
    if (!assignment.loss) return `The server refused the outcome: ${error.message}`;
  }
  // An earlier run of the worker may have delivered it and died before it could note that.
  const { status, result } = assignment.task;
  const arrived =
    status === (update.action === "complete" ? "completed" : "failed") && result === update.result;
  return arrived ? undefined : `When the agent finished, ${assignment.loss}.`;
}

/** Leaves no task looking as if it were being worked on. */
async function letGo({ assignment, entry, task }: Job, reason: string, report: string): Promise<void> {
  const why = asNote(paragraphs(reason, report));
  if (assignment.loss) return;
  let update: Update | undefined;
  if (task.status === "cancel_requested") update = cancelled;
  else if (entry.outcome) update = { action: "fail", note: why };
  // Whether to run it again is for its owner or its max_attempts to say, once this short lease has lapsed.
  else if (task.status === "working") update = { action: "progress", note: why, lease_seconds: 1 };
  await (update && assignment.write(update))?.catch((error) => {
    if (!isRefusal(error)) throw error;
  });
}
