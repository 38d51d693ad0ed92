import { IntrayError, invalidArgument } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import { isFinished } from "../contract/statuses.ts";
import type { Command } from "./commands.ts";
import { withDeadlineClock } from "./deadlines.ts";
import { lacksDeclinedStep } from "./effects.ts";
import type { Change, Dependency, Task } from "./task.ts";
import type { Time } from "./time.ts";

/** The existing tasks that a new one names. Its creator can read them all, except perhaps the root. */
export interface Relatives {
  dependencies: Task[];
  /** For a retry: dependencies that had been met, and may since have been deleted. */
  met?: Dependency[];
  followed?: Task;
  tree?: { parent: Task; root: Task; begunBy: string };
}

/** Ties a task that is being made to its relatives, or refuses. */
export function tie(task: Task, { dependencies, met = [], followed, tree }: Relatives): void {
  for (const { id, linked } of dependencies) {
    if ((linked?.dependents ?? 0) < limits.dependents) continue;
    throw new IntrayError("task_limit", `Task ${id} has its limit of ${limits.dependents} dependents.`, {
      field: "depends_on",
    });
  }
  if (dependencies.length + met.length > 0) task.dependencies = [...met, ...dependencies.map(asDependency)];

  if (followed) {
    if (!isFinished(followed.status)) {
      throw new IntrayError(
        "invalid_task_transition",
        `The task to follow up is still ${followed.status}. Wait for it to finish, or use depends_on.`,
        { field: "follow_up_to" },
      );
    }
    task.followUpTo = followed.id;
    task.details = { ...task.details, contextId: followed.details.contextId ?? followed.id };
  }
  if (tree) placeInTree(task, tree);
}

function placeInTree(task: Task, { parent, root, begunBy }: NonNullable<Relatives["tree"]>): void {
  const details = { field: "parent_id" };
  if (parent.worker.id !== task.requester.id) {
    throw new IntrayError("forbidden", "Only a task's worker may give it a subtask.", details);
  }
  if (parent.status !== "working") {
    const code = parent.status === "awaiting_approval" ? "approval_pending" : "invalid_task_transition";
    throw new IntrayError(
      code,
      `A task can take subtasks only while it is working, and this one is ${parent.status}.`,
      details,
    );
  }
  const depth = (parent.lineage?.depth ?? 0) + 1;
  if (depth > limits.treeDepth || (root.linked?.subtasks ?? 0) + 1 >= limits.treeSize) {
    throw new IntrayError(
      "task_limit",
      `A tree may have ${limits.treeDepth} levels of subtasks and ${limits.treeSize} tasks. Do this work yourself.`,
      details,
    );
  }
  if (task.dependencies?.some(({ id }) => id === parent.id)) {
    throw invalidArgument("depends_on", "may not name the parent, which would wait for its own subtask.");
  }
  task.lineage = {
    parentId: parent.id,
    rootId: root.id,
    depth,
    begunBy: { id: root.requester.id, label: begunBy },
  };
  // A parent's default deadline needs no such rule, since it stands still while a subtask is open.
  if (parent.expiresAt !== null)
    task.expiresAt = Math.min(task.expiresAt ?? parent.expiresAt, parent.expiresAt);
}

/** Notes on a relative that a new task points at it. It is bookkeeping, which no view shows. */
export function countLink(before: Task, kind?: "dependents" | "subtasks"): Change {
  const linked = { dependents: 0, subtasks: 0, ...before.linked };
  if (kind) linked[kind]++;
  return { before, task: { ...before, linked } };
}

/** Notes on a parent that one of its subtasks has begun or finished. */
export function countOpenSubtask(before: Task, change: 1 | -1, time: Time): Change {
  const openSubtasks = Math.max(0, (before.openSubtasks ?? 0) + change) || undefined;
  return { before, task: withDeadlineClock({ ...before, openSubtasks }, time) };
}

/**
 * Why a finished task cannot be built on. A completion after a declined approval left out the declined
 * step. Only the last attempt counts, because each attempt does the whole work again.
 */
function shortfall({ status, approval }: Task): string | undefined {
  if (status !== "completed") return `ended as ${status}`;
  return lacksDeclinedStep(approval) ? "completed after its last approval was declined" : undefined;
}

/** The revision whose content holds what a completed task leaves to its dependents, or 0 for none. */
export function outcomeRevision({ status, revision, contentRevision }: Task): number {
  return status === "completed" && contentRevision === revision ? revision : 0;
}

/** What a finished task means to the tasks that depend on it: why they fail, or what they are given. */
export type Ending = { failure: string } | Required<Omit<Dependency, "id">>;

export function endingOf(task: Task): Ending {
  const failure = shortfall(task);
  return failure
    ? { failure }
    : {
        outcome: outcomeRevision(task),
        bytes: Math.min(task.bytes, limits.resultBytes + limits.requestBytes),
      };
}

function asDependency(task: Task): Dependency {
  const ending = endingOf(task);
  return "failure" in ending ? { id: task.id } : { id: task.id, ...ending };
}

/** The dependencies whose outcomes a task may see: all of them once all have completed, and none before. */
export function metDependencies({ dependencies = [] }: Task): Dependency[] {
  return dependencies.every(({ outcome }) => outcome !== undefined) ? dependencies : [];
}

export function isReady(task: Task): boolean {
  const { dependencies = [], files = [], awaitsFiles = 0 } = task;
  const sent = task.requester.id === task.worker.id ? files : files.filter(({ by }) => by === "requester");
  return sent.length >= awaitsFiles && metDependencies(task).length === dependencies.length;
}

/**
 * What the end of a dependency does to a task: a command that fails it, or a note that the dependency is met.
 * Undefined if the task is not waiting for that one.
 */
export function applyEnding(
  before: Task,
  id: string,
  ending: Ending,
  time: Time,
): Command | Change | undefined {
  const awaited = before.dependencies?.find((one) => one.id === id && one.outcome === undefined);
  if (before.status !== "blocked" || !awaited) return undefined;
  if ("failure" in ending)
    return { action: "dependency_failed", note: `Task ${id}, which this one depends on, ${ending.failure}.` };
  const dependencies = before.dependencies?.map((one) => (one === awaited ? { id, ...ending } : one));
  return { before, task: withDeadlineClock({ ...before, dependencies }, time) };
}

export const passedDownCancellation: Command = {
  action: "cancel",
  note: "Its parent task is being cancelled.",
};

export function cancelsSubtasks({ task, event }: Change): boolean {
  return event !== undefined && (event.action === "cancel" || task.status === "cancelled");
}
