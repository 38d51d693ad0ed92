import { IntrayError, isOutage } from "../../contract/errors.ts";
import { isFinished } from "../../contract/statuses.ts";
import { canRead } from "../../core/access.ts";
import { endingOf, type Relatives } from "../../core/chains.ts";
import { awaitsRetry, checkRetry, didNotComplete, retryDraft } from "../../core/retries.ts";
import type { Actor, Dependency, Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import { shareFiles } from "../../store/files/files.ts";
import { readInput } from "../../store/tasks/contents.ts";
import type { Handlers } from "../calls/handler.ts";
import { reachablePeer } from "../mailboxes/peers.ts";
import type { Services } from "../services.ts";
import { startCascade } from "./cascade-steps.ts";
import { addTask } from "./create.ts";
import { writtenView } from "./views.ts";
import { currentTask, keyOfRequest, type Outcome, type RequestKey, replay, taskIfAny } from "./writes.ts";

/** The latest run of a dependency, which is the dependency itself unless that has been retried. */
async function latestRun(batch: Batch, actor: Actor, id: string): Promise<Task | undefined> {
  let task = await taskIfAny(batch, id);
  while (task?.retriedAs && didNotComplete(task)) {
    const retry = await taskIfAny(batch, task.retriedAs);
    if (!retry) break;
    task = retry;
  }
  return task && canRead(actor, task) ? task : undefined;
}

/** What a retry depends on: the outcomes that the task already had, and the latest run of each of the others. */
async function relativesOf(batch: Batch, actor: Actor, { dependencies = [] }: Task): Promise<Relatives> {
  const met: Dependency[] = dependencies.filter(({ outcome }) => outcome !== undefined);
  const unmet = dependencies.filter((dependency) => !met.includes(dependency));
  for (const { id } of unmet) batch.tasks.want(id);
  const awaited = new Map<string, Task>();
  for (const { id } of unmet) {
    const latest = await latestRun(batch, actor, id);
    if (!latest || (isFinished(latest.status) && "failure" in endingOf(latest))) {
      const advice =
        latest && didNotComplete(latest)
          ? "Retry that one, which brings this one back."
          : "Create a new task instead.";
      throw new IntrayError(
        "invalid_task_transition",
        `This task depends on ${latest?.id ?? id}, which gave it nothing to build on. ${advice}`,
      );
    }
    if (!met.some((one) => one.id === latest.id)) awaited.set(latest.id, latest);
  }
  return { met, dependencies: [...awaited.values()] };
}

/** Makes a new task that asks for the same again. It refuses before it changes anything. */
async function retry(
  services: Services,
  batch: Batch,
  task: Task,
  actor: Actor,
  key?: RequestKey,
): Promise<Outcome> {
  checkRetry(task, actor);
  const { requester } = task;
  const worker = await reachablePeer(batch, requester.id, task.worker.id);
  const relatives = await relativesOf(batch, actor, task);
  const input = await readInput(batch.transaction, batch.vault, task);
  if (!input)
    throw new IntrayError("task_damaged", "This task's request cannot be read. Create a new task instead.");

  const draft = retryDraft(task, input);
  const outcome = await addTask(services, batch, { actor, requester, worker, relatives, draft, key });
  const { id, files = [] } = outcome.task;
  await Promise.all([
    batch.apply({ before: task, task: { ...task, retriedAs: id } }),
    shareFiles(
      batch.transaction,
      files.map((file) => file.id),
      id,
    ),
  ]);
  if (task.linked?.dependents) startCascade(batch, task, { type: "retry", by: actor });
  return outcome;
}

/**
 * Retries a dependent that failed because of a task that has now been retried. It stays as it is if the actor
 * could not retry it, or if another of its dependencies still needs a retry, which will then reach it again.
 */
export async function bringBack(services: Services, batch: Batch, id: string, actor: Actor): Promise<void> {
  const dependent = await taskIfAny(batch, id);
  if (!dependent || !awaitsRetry(dependent)) return;
  await retry(services, batch, dependent, actor).catch((error: unknown) => {
    if (!(error instanceof IntrayError) || isOutage(error)) throw error;
  });
}

export const retryHandlers = {
  async retry_task(services, input, call) {
    const { caller } = call;
    // A cascade may be stored, so it gets the caller's ids and nothing else.
    const actor: Actor =
      caller.kind === "agent"
        ? { kind: "agent", id: caller.id, accountId: caller.accountId }
        : { kind: "person", id: caller.id };
    const key = keyOfRequest(services, actor, input.request_key, ["retry", input]);
    const outcome = await services.commits.submit({
      lane: laneOf(actor),
      prepare(batch) {
        batch.receipts.want(key.key);
        batch.tasks.want(input.task_id);
      },
      run: async (batch) =>
        (await replay(batch, actor, key)) ??
        retry(services, batch, await currentTask(batch, input.task_id), actor, key),
    });
    return writtenView(services, call, outcome);
  },
} satisfies Partial<Handlers>;
