import type { Ending } from "../../core/chains.ts";
import type { Actor } from "../../core/task.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

/** An ending or a retry goes to the source's dependents, and a cancellation to its subtasks. */
export type CascadeEvent =
  { type: "ending"; ending: Ending } | { type: "retry"; by: Actor } | { type: "cancellation" };

/**
 * Something that happened to one task, on its way to the tasks that are linked to it. It holds all that they
 * need to know, because its source may be deleted before it has reached them all.
 */
export interface Cascade {
  id: string;
  /** The source's account. Accounts take turns to have their cascades followed. */
  accountId: string;
  sourceId: string;
  event: CascadeEvent;
  /** The last of the linked tasks that it has reached. */
  after: string;
}

export function cascadeRow({ id, accountId, ...progress }: Cascade): Tables["cascades"] {
  return { account_id: accountId, id, progress: JSON.stringify(progress) };
}

const selectLinked = statement(
  (
    { db },
    { id, kind, after, limit }: Pick<Tables["links"], "kind"> & { id: string; after: string; limit: number },
  ) =>
    db
      .selectFrom("links")
      .select("task_id")
      .where("source_id", "=", id)
      .where("kind", "=", kind)
      .where("task_id", ">", after)
      .orderBy("task_id")
      .limit(limit),
);

/** The next tasks that a cascade has to reach. */
export async function nextLinked(connection: Connection, cascade: Cascade, limit: number): Promise<string[]> {
  const { sourceId: id, event, after } = cascade;
  const rows = await selectLinked(connection, {
    id,
    kind: event.type === "cancellation" ? "subtask" : "dependent",
    after,
    limit,
  });
  return rows.map(({ task_id }) => task_id);
}

const selectAccount = statement(({ db }, { after }: { after: string }) =>
  db
    .selectFrom("cascades")
    .select("account_id")
    .where("account_id", ">", after)
    .orderBy("account_id")
    .limit(1),
);

/** The account after this one that has stored cascades, going round to the first. */
export async function nextAccountWithCascades(
  connection: Connection,
  after: string,
): Promise<string | undefined> {
  const [next] = await selectAccount(connection, { after });
  return next?.account_id ?? (after === "" ? undefined : nextAccountWithCascades(connection, ""));
}

/** Removes an account's oldest cascades, for a batch that will follow them and store what is left. */
export async function takeCascades(
  { db }: Transaction,
  accountId: string,
  limit: number,
): Promise<Cascade[]> {
  const oldest = db
    .selectFrom("cascades")
    .select("id")
    .where("account_id", "=", accountId)
    .orderBy("id")
    .limit(limit);
  const rows = await db
    .deleteFrom("cascades")
    .where("account_id", "=", accountId)
    .where("id", "in", oldest)
    .returningAll()
    .execute();
  return rows.map(({ id, progress }) => ({ ...JSON.parse(progress), id, accountId }));
}
