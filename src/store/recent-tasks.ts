import type { QueryCreator } from "kysely";
import { idPattern } from "../contract/ids.ts";
import type { State } from "../contract/statuses.ts";
import type { Task } from "../core/task.ts";
import type { Tables } from "./schema/index.ts";
import type { Store } from "./store.ts";
import { statusColumns } from "./task-lists.ts";
import { readTasks } from "./tasks.ts";

export interface RecentSearch {
  workerId: string;
  requesterId?: string;
  contextId?: string;
  state?: State;
  since?: number;
  /** The last task of the page before. */
  before?: Pick<Task, "updatedAt" | "id">;
  limit: number;
}

type Listed = Pick<Tables["tasks"], "id" | "worker_id" | "requester_id" | "status" | "updated_at">;

/** A context is picked out first, or the planner would rather walk through the worker's whole queue. */
function candidates({ db, vault }: Store, contextId?: string): QueryCreator<{ listed: Listed }> {
  const all = db.selectFrom("tasks").select(["id", "worker_id", "requester_id", "status", "updated_at"]);
  if (contextId === undefined)
    return db.with(
      (name) => name("listed").notMaterialized(),
      () => all,
    );
  // A task that was given no context begins one, which is named after it.
  const founder = all
    .where("id", "=", idPattern.test(contextId) ? contextId : "")
    .where("context", "is", null);
  const members = all.where("context", "=", vault.fingerprint(contextId)).unionAll(founder);
  return db.with(
    (name) => name("listed").materialized(),
    () => members,
  );
}

/** A page of a worker's tasks, the latest to change first, and how many there are on all pages. */
export async function recentTasks(
  store: Store,
  search: RecentSearch,
): Promise<{ found: Task[]; total: number }> {
  const { vault, oneOf } = store;
  const { workerId, requesterId, contextId, state, since, before, limit } = search;
  let matching = candidates(store, contextId).selectFrom("listed").where("worker_id", "=", workerId);
  if (requesterId) matching = matching.where("requester_id", "=", requesterId);
  if (state) matching = matching.where(oneOf("status", statusColumns({ state })));
  if (since !== undefined) matching = matching.where("updated_at", ">=", since);

  let page = matching.select("id").orderBy("updated_at", "desc").orderBy("id", "desc").limit(limit);
  if (before) {
    page = page.where(({ eb, refTuple, tuple }) =>
      eb(refTuple("updated_at", "id"), "<", tuple(before.updatedAt, before.id)),
    );
  }
  const [rows, { total }] = await Promise.all([
    page.execute(),
    matching.select(({ fn }) => fn.countAll().as("total")).executeTakeFirstOrThrow(),
  ]);
  return {
    found: await readTasks(
      store,
      vault,
      rows.map(({ id }) => id),
    ),
    total: Number(total),
  };
}
