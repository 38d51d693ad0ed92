import { sql } from "kysely";
import { type State, type Status, statuses } from "../../contract/statuses.ts";
import { stateOf, type Task } from "../../core/task.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";
import type { Store } from "../store.ts";
import { idsThatFit, readTasks } from "./tasks.ts";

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

const beyond = { asc: ">", desc: "<" } as const;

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
  return statement(({ engine, db, oneOf }, { mailboxes, statuses, after, limit }: Page) => {
    const run = db
      .selectFrom("tasks")
      .select("id")
      .where("id", beyond[order], after)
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

function eachWay<Query>(build: (side: Side, order: Order) => Query): Record<Side, Record<Order, Query>> {
  const bothOrders = (side: Side): Record<Order, Query> => ({
    asc: build(side, "asc"),
    desc: build(side, "desc"),
  });
  return { requester: bothOrders("requester"), worker: bothOrders("worker") };
}

/** Tasks that have passed their deadline but are not yet stored as expired. There are seldom many. */
function selectOverdue(side: Side, order: Order) {
  return statement(({ db, oneOf }, { mailboxes, after, limit, now }: Page & { now: number }) =>
    db
      .selectFrom("tasks")
      .select("id")
      .where("expires_at", "<=", now)
      // `is true` keeps the planner on the index of deadlines.
      .where(
        sql<boolean>`(${oneOf(`${side}_id`, mailboxes)} and id ${sql.raw(beyond[order])} ${after}) is true`,
      )
      .orderBy(sql`id || ''`, order)
      .limit(limit),
  );
}

const pages = eachWay(selectPage);
const overduePages = eachWay(selectOverdue);

/** One more than the limit, if there are that many. A search for expired tasks also finds those that are overdue at `now`. */
export async function listTaskIds(store: Store, search: TaskSearch, now: number): Promise<string[]> {
  const { mailboxes, role, order, limit } = search;
  const page = {
    mailboxes,
    statuses: statusColumns(search),
    after: search.after ?? (order === "asc" ? "" : "g"),
    limit: limit + 1,
    now,
  };
  const sides: Side[] = role ? [role] : ["requester", "worker"];
  const filtersForExpired = page.statuses.includes("expired") && page.statuses.length < listings.length;
  // Overdue tasks are read first, so that one which is stored as expired meanwhile is not missed by both.
  const overdue = filtersForExpired ? sides.map((side) => overduePages[side][order](store, page)) : [];
  const found = [
    ...(await Promise.all(overdue)),
    ...(await Promise.all(sides.map((side) => pages[side][order](store, page)))),
  ];
  const ids = [...new Set(found.flat().map(({ id }) => id))].sort();
  return (order === "desc" ? ids.reverse() : ids).slice(0, limit + 1);
}

export async function listTasks(
  store: Store,
  search: TaskSearch,
  now: number,
): Promise<{ tasks: Task[]; next: string | null }> {
  const ids = await listTaskIds(store, search, now);
  const shown = await idsThatFit(store, ids.slice(0, search.limit));
  return {
    tasks: await readTasks(store, store.vault, shown),
    next: ids.length > shown.length ? (shown.at(-1) as string) : null,
  };
}
