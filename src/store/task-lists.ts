import { sql } from "kysely";
import { type State, type Status, statuses } from "../contract/statuses.ts";
import { stateOf, type Task } from "../core/task.ts";
import type { Tables } from "./schema/index.ts";
import { statement } from "./statement.ts";
import type { Store } from "./store.ts";
import { readTasks } from "./tasks.ts";

type StatusColumn = Tables["tasks"]["status"];
type Side = "requester" | "worker";
type Order = "asc" | "desc";

export interface TaskFilter {
  statuses?: Status[];
  state?: State;
}

export interface TaskSearch extends TaskFilter {
  mailboxes: string[];
  role?: Side;
  order: Order;
  after?: string;
  limit: number;
}

const listings: { column: StatusColumn; status: Status; authRequired?: true }[] = [
  ...statuses.map((status) => ({ column: status, status })),
  { column: "awaiting_auth", status: "awaiting_input", authRequired: true },
];

/** The values of the status column that a filter lets through. */
export function statusColumns({ statuses, state }: TaskFilter): StatusColumn[] {
  return listings
    .filter(
      (listing) => (statuses?.includes(listing.status) ?? true) && (!state || stateOf(listing) === state),
    )
    .map(({ column }) => column);
}

interface Page {
  mailboxes: string[];
  statuses: string[];
  after: string;
  limit: number;
}

/**
 * Reads at most a page from each mailbox's run of each status in the index, so the time does not grow
 * with the number of tasks. SQLite does that by itself; Postgres must be told.
 */
function selectPage(side: Side, order: Order) {
  const beyond = order === "asc" ? ">" : "<";
  return statement(({ engine, db, oneOf }, { mailboxes, statuses, after, limit }: Page) => {
    const run = db
      .selectFrom("tasks")
      .select("id")
      .where("id", beyond, after)
      .orderBy("id", order)
      .limit(limit);
    if (engine === "sqlite")
      return run.where(oneOf(`${side}_id`, mailboxes)).where(oneOf("status", statuses));
    const runs = sql<{ id: string }>`(select page.id
      from unnest(${mailboxes}::text[]) mailbox, unnest(${statuses}::text[]) wanted,
      lateral ${run.where(`${side}_id`, "=", sql<string>`mailbox`).where("status", "=", sql<Status>`wanted`)} page)`;
    return db.selectFrom(runs.as("runs")).select("id").orderBy("id", order).limit(limit);
  });
}

const pages = {
  requester: { asc: selectPage("requester", "asc"), desc: selectPage("requester", "desc") },
  worker: { asc: selectPage("worker", "asc"), desc: selectPage("worker", "desc") },
};

export async function listTasks(
  store: Store,
  search: TaskSearch,
): Promise<{ tasks: Task[]; next: string | null }> {
  const { mailboxes, role, order, limit } = search;
  const page = {
    mailboxes,
    statuses: statusColumns(search),
    after: search.after ?? (order === "asc" ? "" : "g"),
    limit: limit + 1,
  };
  const sides: Side[] = role ? [role] : ["requester", "worker"];
  const found = await Promise.all(sides.map((side) => pages[side][order](store, page)));
  const ids = [...new Set(found.flat().map(({ id }) => id))].sort();
  if (order === "desc") ids.reverse();
  return {
    tasks: await readTasks(store, store.vault, ids.slice(0, limit)),
    next: ids.length > limit ? (ids[limit - 1] as string) : null,
  };
}
