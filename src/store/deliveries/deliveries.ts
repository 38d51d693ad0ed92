import { sql } from "kysely";
import type { Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

export type Delivery = Tables["deliveries"];
export type DeliveryOutcome = Tables["delivery_outcomes"];

/** Only a reminder waits for its time. Other news may carry a later time from a clock that was ahead. */
export function isReady({ alert, not_before }: Delivery, now: number): boolean {
  return alert !== "deadline" || not_before <= now;
}

export const nextDeliveries = statement(({ db }, { id, limit }: { id: string; limit: number }) =>
  db
    .selectFrom("deliveries")
    .selectAll()
    .where("subscription_id", "=", id)
    .orderBy("position")
    .orderBy("id")
    .limit(limit),
);

export const eraseDeliveries = statement(
  ({ db, oneOf }, { id, ids, last }: { id: string; ids: string[]; last: number }) =>
    db
      .deleteFrom("deliveries")
      .where("subscription_id", "=", id)
      // This bound changes no result. It only keeps a long backlog from being scanned.
      .where("position", "<=", last)
      .where(oneOf("id", ids)),
);

/** Replaces an earlier outcome, which there is when a subscriber has asked for a message again. */
export const recordOutcome = statement(({ db }, outcome: DeliveryOutcome) => {
  const { task_id, revision, subscription_id, attempts, error } = outcome;
  return db
    .insertInto("delivery_outcomes")
    .values({ task_id, revision, subscription_id, attempts, error })
    .onConflict((conflict) =>
      conflict.columns(["task_id", "revision", "subscription_id"]).doUpdateSet({ attempts, error }),
    );
});

/** The deliveries of some of a task's revisions. One that waits behind a failing one shows that error. */
export const deliveriesOfRevisions = statement(
  ({ db }, { id, first, last }: { id: string; first: number; last: number }) =>
    db
      .selectFrom("delivery_outcomes")
      .select(["revision", "subscription_id", "attempts", "error", sql<number>`1`.as("ended")])
      .where("task_id", "=", id)
      .where("revision", ">=", first)
      .where("revision", "<=", last)
      .unionAll(
        db
          .selectFrom("deliveries")
          .innerJoin("subscriptions", "subscriptions.id", "subscription_id")
          .select(["revision", "subscription_id", "attempts", "error", sql<number>`0`.as("ended")])
          .$narrowType<{ revision: number }>()
          .where("task_id", "=", id)
          .where("revision", ">=", first)
          .where("revision", "<=", last)
          .where("in_history", "=", 1),
      ),
);

export type DeliveryState = Awaited<ReturnType<typeof deliveriesOfRevisions>>[number];

/** The newest of a mailbox's messages after a sequence, without their text. */
export const messagesAfter = statement(
  ({ db }, { id, after, limit }: { id: string; after: number; limit: number }) =>
    db
      .selectFrom("messages")
      .select(["id", "sequence", "task_id", "revision"])
      .where("mailbox_id", "=", id)
      .where("sequence", ">", after)
      .orderBy("sequence", "desc")
      .limit(limit),
);

export async function forgetTasks({ db, oneOf }: Transaction, ids: string[]): Promise<void> {
  await Promise.all([
    db.deleteFrom("subscriptions").where(oneOf("topic", ids)).execute(),
    db.deleteFrom("deliveries").where(oneOf("task_id", ids)).where("task_id", "is not", null).execute(),
    db.deleteFrom("delivery_outcomes").where(oneOf("task_id", ids)).execute(),
  ]);
}
