import { IntrayError, isOutage } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import { applyEnding, type Ending } from "../../core/chains.ts";
import type { Command } from "../../core/commands.ts";
import { server, type Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import type { CascadeEvent } from "../../store/tasks/cascades.ts";
import type { Services } from "../services.ts";
import { applyCommand, taskIfAny } from "./writes.ts";

export function startCascade(batch: Batch, { id, requester }: Task, event: CascadeEvent): void {
  batch.cascades.push({
    id: newId(batch.now),
    accountId: requester.accountId,
    sourceId: id,
    event,
    after: "",
  });
}

export async function tellDependent(
  services: Services,
  batch: Batch,
  id: string,
  dependencyId: string,
  ending: Ending,
): Promise<void> {
  const dependent = await taskIfAny(batch, id);
  const effect = dependent && applyEnding(dependent, dependencyId, ending, batch);
  if (effect)
    await ("task" in effect ? batch.apply(effect) : applyAsServer(services, batch, dependent, effect));
}

/** A refusal concerns that one task. It must fail neither the write that led to it, nor the rest of the batch. */
export async function applyAsServer(
  services: Services,
  batch: Batch,
  task: Task,
  command: Command,
): Promise<void> {
  try {
    await applyCommand(services, batch, task, { actor: server, command });
  } catch (error) {
    if (!(error instanceof IntrayError) || isOutage(error)) throw error;
    const facts = { task_id: task.id, action: command.action, code: error.code };
    batch.afterCommit(() => services.log.warn(facts, "A task refused the consequence of another's change"));
  }
}
