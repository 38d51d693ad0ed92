import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../contract/limits.ts";
import { approverOwnsWorker } from "../approvals/approvals.ts";
import { awaitReply, isApproved, putAsk } from "../approvals/asks.ts";
import type { Ask } from "../state/journal.ts";
import { paragraphs } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import type { Unit } from "./ledger.ts";

interface PassedLimit {
  unit: Unit;
  /** Which limit it is and how much has been used, in words for a person. */
  description: string;
  /** How much more an approval allows. */
  extension: number;
  /** Whether it is the limit for a task, which no new day lifts. */
  isOfTask: boolean;
}

const units: Record<Unit, (amount: number) => string> = {
  usd: (amount) => `$${amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 })}`,
  tokens: (amount) => `${amount.toLocaleString("en")} tokens`,
};

export function hasBudget({ worker }: Job): boolean {
  return Object.values(worker.config.budget).some((limit) => limit !== undefined);
}

/** A limit that has been reached, so that the agent may do no more without an approval. */
export function passedLimit({ entry, worker }: Job): PassedLimit | undefined {
  const { budget } = worker.config;
  for (const [unit, words] of Object.entries(units) as [Unit, typeof units.usd][]) {
    const [perTask = Infinity, perDay = Infinity] = [budget[`${unit}PerTask`], budget[`${unit}PerDay`]];
    const [used, today] = [entry.usage[unit] ?? 0, worker.ledger.today[unit]];
    if (used < (entry.allowance?.[unit] ?? 0) || (used < perTask && today < perDay)) continue;
    const description = paragraphs(
      used >= perTask && `This task has used ${words(used)}, and the budget for a task is ${words(perTask)}.`,
      today >= perDay &&
        `This worker has used ${words(today)} today, and its budget for a day is ${words(perDay)}.`,
    );
    return { unit, description, extension: Math.min(perTask, perDay), isOfTask: used >= perTask };
  }
  return undefined;
}

/** Returns once the task may go on, or has been halted. */
export async function askToSpendMore(job: Job): Promise<void> {
  const { entry } = job;
  if (!entry.ask && !(await approverOwnsWorker(job))) return waitForTomorrow(job);
  const limit = passedLimit(job);
  const ask = entry.ask ?? (limit && (await propose(job, limit)));
  if (!ask) return;
  await awaitReply(job);
  if (!isApproved(job, ask)) return stop(job, "The owner declined to go past it.", job.task.approval?.note);
  Object.assign(entry, { allowance: { ...entry.allowance, ...ask.allowance }, ask: undefined, due: true });
  job.save();
}

function propose(job: Job, { unit, description, extension }: PassedLimit): Promise<Ask> {
  const note = paragraphs(
    `Let this task use ${units[unit](extension)} more.`,
    description,
    "If you decline, the task fails and its work so far is kept.",
  );
  const allowance = { [unit]: (job.entry.usage[unit] ?? 0) + extension };
  return putAsk(job, { action: "request_approval", note, allowance });
}

/** Nobody who can decide on another account's task may allow more, but it is not that task's fault if a day's budget is spent. */
async function waitForTomorrow(job: Job): Promise<void> {
  const { entry, signal, slot } = job;
  if (passedLimit(job)?.isOfTask)
    return stop(job, "Only the worker's owner can allow more, and the task came from someone else.");
  slot.end();
  entry.due = true;
  job.save();
  job.remark("The worker has used its budget for today. It will go on with this task by itself tomorrow.");
  // A timer stands still while a laptop sleeps, so the clock is what ends the wait.
  while (passedLimit(job)) await sleep(SECOND, undefined, { signal });
}

function stop(job: Job, ...reasons: (string | null | undefined)[]): void {
  job.halt({ action: "fail", note: paragraphs("The task was stopped at the worker's budget.", ...reasons) });
}
