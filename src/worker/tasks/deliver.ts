import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { sync } from "../../disk.ts";
import { captureChanges, removeWorktree } from "../checkout/worktree.ts";
import { isRefusal } from "../connection.ts";
import type { Outcome, Usage } from "../state/journal.ts";
import { ifPresent } from "../state/state.ts";
import { asNote, paragraphs } from "../system/text.ts";
import type { Update } from "./assignment.ts";
import { cancelled, type Job } from "./job.ts";
import { patchName, uploadOutbox } from "./outputs.ts";
import { cancelSubtasks } from "./subtasks.ts";

const cutShort = "The worker stopped while the agent was running. What it had begun may be half done.";

/** Hands the server what came of a job whose processes are gone. Every step can be repeated after a crash. */
export async function deliver(job: Job): Promise<void> {
  const { entry, worker } = job;
  const { journal, log } = worker;
  const { outcome } = entry;
  const problems = await closeWorktree(job);
  await cancelSubtasks(job);

  if (outcome && outcome.action !== "cancelled") {
    // Before the task ends, since its follow-up may come at once.
    worker.conversations.remember(entry, job.task.requester_id);
    problems.push(...(await uploadOutbox(job)));
  }
  const refusal = outcome ? await send(job, withNotes(outcome, entry.usage, problems)) : cutShort;
  if (refusal) await letGo(job, refusal);

  const result = refusal && outcome?.action === "complete" ? outcome.result : undefined;
  const unsent = ifPresent(() => readdirSync(journal.outbox(entry)))?.length;
  if (result || unsent || problems.length > 0) {
    const reason = refusal ?? (problems.join(" ") || `The task was ${job.task.status}.`);
    log(`Kept the work on ${entry.taskId} in ${journal.keep(entry, reason, result)}.`);
  }
  journal.forget(entry);
  log(
    outcome || job.assignment.loss
      ? `Ended ${entry.taskId}: ${job.task.status}.`
      : `Cut ${entry.taskId} short.`,
  );
}

async function closeWorktree(job: Job): Promise<string[]> {
  const { entry, worker } = job;
  const { worktree } = entry;
  if (!worktree) return [];
  const patch = join(worker.journal.outbox(entry), patchName);
  try {
    worktree.end ??= await captureChanges(worker.config.workspace, worktree, patch);
  } catch (error) {
    return [
      `The changes could not be collected, and are still in ${worktree.root}: ${(error as Error).message}`,
    ];
  }
  if (existsSync(patch)) sync(patch);
  job.save();
  await removeWorktree(worker.config.workspace, worktree);
  return [];
}

function withNotes(outcome: Outcome, { tokens, cost, earlierCost }: Usage, problems: string[]): Update {
  const spent =
    cost && cost.amount > earlierCost && `${+(cost.amount - earlierCost).toFixed(4)} ${cost.currency}`;
  const used = [tokens > 0 && `${tokens.toLocaleString("en")} tokens`, spent].filter(Boolean).join(" and ");
  const note = paragraphs(
    "note" in outcome && outcome.note,
    ...problems,
    used && `The agent reported using ${used}.`,
  );
  return { ...outcome, note: asNote(note) || undefined };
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
async function letGo({ assignment, entry, task }: Job, why: string): Promise<void> {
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
