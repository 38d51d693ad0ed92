import type { Task } from "../../core/task.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

type Link = Tables["links"];

/** The links from a task to the older ones that it names. */
export function linksOf({ id, dependencies = [], lineage, followUpTo, retryOf }: Task): Link[] {
  const link = (kind: Link["kind"], source_id?: string): Link[] =>
    source_id ? [{ source_id, kind, task_id: id }] : [];
  return [
    ...dependencies.flatMap((dependency) => link("dependent", dependency.id)),
    ...link("subtask", lineage?.parentId),
    ...link("follow-up", followUpTo),
    ...link("retry", retryOf),
  ];
}

/** The links to these tasks from newer ones. */
export const linksTo = statement(({ db, oneOf }, { ids, limit }: { ids: string[]; limit: number }) =>
  db.selectFrom("links").selectAll().where(oneOf("source_id", ids)).limit(limit),
);
