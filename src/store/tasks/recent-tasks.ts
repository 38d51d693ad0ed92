import { idPattern } from "../../contract/ids.ts";
import { finishedStatuses, type State } from "../../contract/statuses.ts";
import type { Task } from "../../core/task.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";
import type { Store } from "../store.ts";
import { statusColumns } from "./task-lists.ts";
import { idsThatFit, readTasks } from "./tasks.ts";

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

type Place = Pick<Task, "updatedAt" | "id">;

/** One requester's tasks in one status in a queue. The index holds them in order of their last change. */
type Run = Tables["queue_sizes"] & Place & { since: number; limit: number };

const beforeAll: Place = { updatedAt: Number.MAX_SAFE_INTEGER, id: "" };

const place = ["id", "updated_at as updatedAt"] as const;

function inRun({ db }: Pick<Store, "db">, { worker_id, requester_id, status, since }: Run) {
  return db
    .selectFrom("tasks")
    .where("worker_id", "=", worker_id)
    .where("requester_id", "=", requester_id)
    .where("status", "=", status)
    .where("updated_at", ">=", since);
}

const countRun = statement((connection, run: Run) =>
  inRun(connection, run).select(({ fn }) => fn.countAll<number>().as("tasks")),
);

const pageOfRun = statement((connection, run: Run) =>
  inRun(connection, run)
    .select(place)
    .where(({ eb, refTuple, tuple }) => eb(refTuple("updated_at", "id"), "<", tuple(run.updatedAt, run.id)))
    .orderBy("updated_at", "desc")
    .orderBy("id", "desc")
    .limit(run.limit),
);

function latestFirst(a: Place, b: Place): number {
  return b.updatedAt - a.updatedAt || (a.id < b.id ? 1 : a.id > b.id ? -1 : 0);
}

type Search = RecentSearch & Required<Pick<RecentSearch, "since" | "before">>;

async function inQueue(store: Store, search: Search): Promise<{ places: Place[]; total: number }> {
  const { workerId, requesterId, since, before, limit } = search;
  const sizes = await store.db
    .selectFrom("queue_sizes")
    .selectAll()
    .where("worker_id", "=", workerId)
    .$if(requesterId !== undefined, (query) => query.where("requester_id", "=", requesterId as string))
    .where(store.oneOf("status", statusColumns(search)))
    .where("tasks", ">", 0)
    .execute();
  const runs = sizes.map((size) => ({ ...size, ...before, since, limit }));
  const counts = since > 0 ? (await Promise.all(runs.map((run) => countRun(store, run)))).flat() : sizes;
  const pages = await Promise.all(runs.map((run) => pageOfRun(store, run)));
  return { places: pages.flat(), total: counts.reduce((sum, { tasks }) => sum + tasks, 0) };
}

/** A context is small, so it is read whole. */
async function inContext(
  { db, vault }: Store,
  contextId: string,
  search: Search,
): Promise<{ places: Place[]; total: number }> {
  const { workerId, requesterId, since, before } = search;
  const all = db.selectFrom("tasks").select([...place, "worker_id", "requester_id", "status"]);
  // A task that was given no context begins one, which is named after it.
  const founder = all
    .where("id", "=", idPattern.test(contextId) ? contextId : "")
    .where("context", "is", null);
  const members = await all.where("context", "=", vault.fingerprint(contextId)).unionAll(founder).execute();
  const statuses = statusColumns(search);
  const matching = members.filter(
    ({ worker_id, requester_id, status, updatedAt }) =>
      worker_id === workerId &&
      requester_id === (requesterId ?? requester_id) &&
      statuses.includes(status) &&
      updatedAt >= since,
  );
  return { places: matching.filter((member) => latestFirst(before, member) < 0), total: matching.length };
}

/** A page of a worker's tasks, the latest to change first, and how many there are on all pages. */
export async function recentTasks(
  store: Store,
  asked: RecentSearch,
): Promise<{ found: Task[]; more: boolean; total: number }> {
  const { contextId, since = 0, before = beforeAll, limit } = asked;
  const search = { ...asked, since, before, limit: limit + 1 };
  const { places, total } = await (contextId === undefined
    ? inQueue(store, search)
    : inContext(store, contextId, search));
  return { ...(await readLatest(store, places, limit)), total };
}

/** Finds the runs whose latest task changed most recently. No other run can hold one of the latest tasks. */
const lastFinishedRuns = statement(
  ({ db, oneOf }, { mailboxes, limit }: { mailboxes: string[]; limit: number }) =>
    db
      .selectFrom("queue_sizes as run")
      .selectAll()
      .where(({ or }) => or([oneOf("worker_id", mailboxes), oneOf("requester_id", mailboxes)]))
      .where("status", "in", finishedStatuses)
      .where("tasks", ">", 0)
      .orderBy(
        ({ selectFrom }) =>
          selectFrom("tasks")
            .select(({ fn }) => fn.max("updated_at").as("latest"))
            .whereRef("worker_id", "=", "run.worker_id")
            .whereRef("requester_id", "=", "run.requester_id")
            .whereRef("status", "=", "run.status"),
        "desc",
      )
      .limit(limit),
);

/** The finished tasks that these mailboxes sent or were sent, the latest to change first. */
export async function lastFinishedTasks(store: Store, mailboxes: string[], limit: number): Promise<Task[]> {
  const runs = await lastFinishedRuns(store, { mailboxes, limit });
  const pages = await Promise.all(
    runs.map((run) => pageOfRun(store, { ...run, ...beforeAll, since: 0, limit })),
  );
  return (await readLatest(store, pages.flat(), limit)).found;
}

async function readLatest(
  store: Store,
  places: Place[],
  limit: number,
): Promise<{ found: Task[]; more: boolean }> {
  const ids = places.sort(latestFirst).map(({ id }) => id);
  const shown = await idsThatFit(store, ids.slice(0, limit));
  return { found: await readTasks(store, store.vault, shown), more: ids.length > shown.length };
}
