import type { TaskSummary } from "../../../src/contract/task.ts";

export type TieKind = "after" | "subtask of" | "follows up";

export interface Tie {
  kind: TieKind;
  to: Stop;
}

/** A task's place in the drawing: a row of its own, and a lane that its lines run down. */
export interface Stop {
  task: TaskSummary;
  row: number;
  lane: number;
  ties: Tie[];
}

export function namedBy({ depends_on = [], parent_id, follow_up_to }: TaskSummary): [TieKind, string][] {
  const named: [TieKind, string][] = depends_on.map((id) => ["after", id]);
  if (parent_id) named.push(["subtask of", parent_id]);
  if (follow_up_to) named.push(["follows up", follow_up_to]);
  return named;
}

/**
 * Lays tasks out as a version-control log does. A task can name only earlier ones, so in order of creation
 * every line runs downwards. A lane is kept until its last line ends, so none passes through another task.
 */
export function layOut(tasks: TaskSummary[]): Stop[] {
  const ordered = tasks.toSorted((one, other) => one.task_id.localeCompare(other.task_id));
  const lastNamedAt = new Map(
    ordered.flatMap((task, row) => namedBy(task).map(([, id]) => [id, row] as const)),
  );
  const stops = new Map<string, Stop>();
  const keptUntil: number[] = [];

  ordered.forEach((task, row) => {
    const ties = namedBy(task).flatMap(([kind, id]) =>
      stops.has(id) ? { kind, to: stops.get(id) as Stop } : [],
    );
    let lane = (stops.get(task.parent_id ?? "")?.lane ?? -1) + 1;
    while ((keptUntil[lane] ?? 0) > row) lane++;
    keptUntil[lane] = lastNamedAt.get(task.task_id) ?? row;
    stops.set(task.task_id, { task, row, lane, ties });
  });
  return [...stops.values()];
}
