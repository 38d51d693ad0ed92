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
    return { unit, description, extension: Math.min(perTask, perDay) };
  }
  return undefined;
}

/** Returns once the owner has allowed the task to go on. Throws if they do not. */
export async function askToSpendMore(job: Job): Promise<void> {
  const { entry } = job;
  const ask = entry.ask ?? (await propose(job, passedLimit(job) as PassedLimit));
  await awaitReply(job);
  if (!isApproved(job, ask))
    throw stopped("The owner declined to go past the budget.", job.task.approval?.note);
  Object.assign(entry, { allowance: { ...entry.allowance, ...ask.allowance }, ask: undefined, due: true });
  job.save();
}

async function propose(job: Job, { unit, description, extension }: PassedLimit): Promise<Ask> {
  if (!(await approverOwnsWorker(job)))
    throw stopped("Only the worker's owner can allow more, and the task came from someone else.");
  const note = paragraphs(
    `Let this task use ${units[unit](extension)} more.`,
    description,
    "If you decline, the task fails and its work so far is kept.",
  );
  const allowance = { [unit]: (job.entry.usage[unit] ?? 0) + extension };
  return putAsk(job, { action: "request_approval", note, allowance });
}

function stopped(...reasons: (string | null | undefined)[]): Error {
  return new Error(paragraphs("The task was stopped at the worker's budget.", ...reasons));
}
