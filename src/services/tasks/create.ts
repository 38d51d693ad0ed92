import { IntrayError } from "../../contract/errors.ts";
import { isFinished } from "../../contract/statuses.ts";
import { canRead } from "../../core/access.ts";
import { countLink, countOpenSubtask, endingOf, type Relatives } from "../../core/chains.ts";
import { type Address, create, type Draft } from "../../core/create.ts";
import type { Actor, Participant, Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import type { RequestKey } from "../../store/tasks/events.ts";
import { reachablePeer, wantPeer } from "../mailboxes/peers.ts";
import type { Services } from "../services.ts";
import { tellDependent } from "./cascade-steps.ts";
import { currentTask, type Outcome, replay, situation } from "./writes.ts";

/** The ids of the tasks that a new one is tied to. */
export interface Ties {
  dependsOn?: string[];
  parentId?: string;
  followUpTo?: string;
}

export interface NewTask {
  actor: Actor;
  requester: Participant;
  workerId: string;
  draft: Draft;
  ties?: Ties;
  key?: RequestKey;
  /** Finds the worker's mailbox, or refuses. By default it must be the requester's peer, or the requester. */
  reach?(batch: Batch, requesterId: string, workerId: string): Promise<Participant>;
}

export function createTask(services: Services, order: NewTask): Promise<Outcome> {
  const { actor, requester, workerId, draft, ties = {}, key, reach = reachablePeer } = order;
  const named = [...(ties.dependsOn ?? []), ties.parentId, ties.followUpTo].filter((id) => id !== undefined);
  const created = services.commits.submit<Outcome>({
    lane: laneOf(actor),
    prepare(batch) {
      batch.expectCreation();
      batch.usage.want(requester.accountId);
      wantPeer(batch, requester.id, workerId);
      if (key) batch.receipts.want(key.key);
      for (const id of named) batch.tasks.want(id);
    },
    async run(batch) {
      const earlier = await replay(batch, actor, key);
      if (earlier) return earlier;
      const worker = await reach(batch, requester.id, workerId);
      const relatives = named.length > 0 ? await loadRelatives(batch, actor, ties) : undefined;
      return addTask(services, batch, { actor, requester, worker, relatives, draft, key });
    },
  });
  // A waiting worker's claim joins the same batch, and one sync serves both.
  services.claimLines.expect(workerId);
  return created;
}

/** Makes a task between two mailboxes that may work together. It refuses before it changes anything. */
export async function addTask(
  services: Services,
  batch: Batch,
  { actor, draft, key, ...address }: Omit<Address, "id"> & Pick<NewTask, "actor" | "draft" | "key">,
): Promise<Outcome> {
  const { requester, relatives } = address;
  const around = await situation(services, batch, actor, requester);
  const change = create({ ...address, id: await batch.newTaskId() }, draft, around);
  await batch.apply(change, key);
  const task = relatives ? await link(services, batch, change.task, relatives) : change.task;
  return { task, appliedRevision: 1, duplicate: false };
}

async function loadRelatives(
  batch: Batch,
  actor: Actor,
  { dependsOn, parentId, followUpTo }: Ties,
): Promise<Relatives> {
  async function named(field: string, id: string): Promise<Task> {
    const task = await batch.tasks.get(id);
    if (task && canRead(actor, task)) return currentTask(batch, id);
    throw new IntrayError("task_not_found", `${field} names ${id}, and there is no such task.`, { field });
  }

  const relatives: Relatives = { dependencies: [] };
  for (const id of new Set(dependsOn)) relatives.dependencies.push(await named("depends_on", id));
  if (followUpTo) relatives.followed = await named("follow_up_to", followUpTo);
  if (parentId) {
    const parent = await named("parent_id", parentId);
    // If the root has been deleted, the parent counts the rest of its part of the tree.
    const root = (parent.lineage && (await batch.tasks.get(parent.lineage.rootId))) ?? parent;
    const begunBy =
      parent.lineage?.begunBy.label ?? (await batch.mailboxes.get(root.requester.id))?.label ?? "";
    relatives.tree = { parent, root, begunBy };
  }
  return relatives;
}

/** Lets the relatives find the new task, and fails it at once if a dependency has already failed. */
async function link(
  services: Services,
  batch: Batch,
  task: Task,
  { dependencies, followed, tree }: Relatives,
): Promise<Task> {
  const count = async ({ id }: Task, kind?: "dependents" | "subtasks"): Promise<void> =>
    batch.apply(countLink(await currentTask(batch, id), kind));

  if (followed) await count(followed);
  if (tree) {
    await count(tree.parent);
    await count(tree.root, "subtasks");
    await batch.apply(countOpenSubtask(await currentTask(batch, tree.parent.id), 1, batch));
  }
  for (const dependency of dependencies) {
    await count(dependency, "dependents");
    if (isFinished(dependency.status))
      await tellDependent(services, batch, task.id, dependency.id, endingOf(dependency));
  }
  return currentTask(batch, task.id);
}
