import { readdirSync } from "node:fs";
import { limits } from "../../contract/limits.ts";
import { closeCheckout } from "../checkout/lifecycle.ts";
import { isRefusal } from "../connection.ts";
import type { Outcome, Usage } from "../state/journal.ts";
import { ifPresent } from "../state/state.ts";
import { removeUnusedPlaces } from "../state/tidy.ts";
import { asNote, paragraphs } from "../system/text.ts";
import type { Update } from "./assignment.ts";
import { cancelled, type Job } from "./job.ts";
import { uploadOutbox } from "./outputs.ts";
import { cancelSubtasks } from "./subtasks.ts";

const cutShort = "The worker stopped while the agent was running. What it had begun may be half done.";

/** Hands the server what came of a job whose processes are gone. Every step can be repeated after a crash. */
export async function deliver(job: Job): Promise<void> {
  const { assignment, entry, worker } = job;
  const { journal, kept, log } = worker;
  const { outcome } = entry;
  const report = entry.checkout ? await closeCheckout(job, entry.checkout) : "";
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
    rememberConversation(job);
    problems.push(...(await uploadOutbox(job)));
  }
  const refusal = outcome
    ? await send(job, withNotes(outcome, entry.usage, [report, ...problems]))
    : cutShort;
  if (refusal) await letGo(job, refusal, report);

  const result = refusal && outcome?.action === "complete" ? outcome.result : undefined;
  const outbox = journal.outbox(entry);
  if (result || ifPresent(() => readdirSync(outbox))?.length) {
    const reason = paragraphs(refusal ?? (problems.join(" ") || `The task was ${job.task.status}.`), report);
    log(`Kept the work on ${entry.taskId} in ${kept.addOutcome(entry, outbox, reason, result)}.`);
  }
  journal.forget(entry);
  log(
    outcome || assignment.loss ? `Ended ${entry.taskId}: ${job.task.status}.` : `Cut ${entry.taskId} short.`,
  );
  await removeUnusedPlaces(worker, [entry.place]);
}

/** This comes before the task ends, since its follow-up may come at once. */
function rememberConversation({ entry, task, worker }: Job): void {
  try {
    worker.conversations.remember(entry, task.requester_id);
  } catch (error) {
    worker.log(`Could not keep the conversation of ${entry.taskId}: ${(error as Error).message}`);
  }
}

function withNotes(outcome: Outcome, { tokens, cost, earlierCost }: Usage, remarks: string[]): Update {
  const spent =
    cost && cost.amount > earlierCost && `${+(cost.amount - earlierCost).toFixed(4)} ${cost.currency}`;
  const used = [tokens > 0 && `${tokens.toLocaleString("en")} tokens`, spent].filter(Boolean).join(" and ");
  const ours = asNote(
    paragraphs(...remarks, used && `The agent reported using ${used}.`),
    limits.noteBytes / 2,
  );
  // However long the agent's own words are, they must not push out where its work is.
  const theirs = "note" in outcome && asNote(outcome.note, limits.noteBytes - Buffer.byteLength(ours) - 2);
  return { ...outcome, note: paragraphs(theirs, ours) || undefined };
}

/** Gives the reason if the server will not take the outcome. */
async function send({ assignment }: Job, update: Update): Promise<string | undefined> {
  try {
    if (!assignment.loss) await assignment.write(update);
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
