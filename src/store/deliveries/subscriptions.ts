import type { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Tables } from "../schema/index.ts";

export type SubscriptionRow = Tables["subscriptions"];

/** Each kind of subscription adds its own secrets and choices. */
export interface Settings {
  url: string;
  /** The settings cannot be read. The subscription is still listed, so that its owner can remove it. */
  damaged?: true;
}

export type Subscription<Own extends Settings = Settings> = Omit<SubscriptionRow, "settings"> & {
  settings: Own;
};

export function sealSettings(vault: Vault, id: string, settings: Settings): Uint8Array {
  return vault.seal(["subscriptions", id], settings);
}

const damagedSettings = {
  damaged: true,
  url: "",
  label: "Damaged",
  results: false,
  details: false,
} as Settings;

export function openSubscription<Own extends Settings>(
  vault: Vault,
  row: SubscriptionRow,
): Subscription<Own> {
  const settings = vault.tryOpen<Own>(["subscriptions", row.id], row.settings);
  return { ...row, settings: settings ?? (damagedSettings as Own) };
}

function selectLiveBy(column: "id" | "topic") {
  return statement(({ db, oneOf }, { ids, now }: { ids: string[]; now: number }) =>
    db
      .selectFrom("subscriptions")
      .selectAll()
      .where(oneOf(column, ids))
      .where((where) => where.or([where("expires_at", "is", null), where("expires_at", ">", now)])),
  );
}

export const subscriptionsById = selectLiveBy("id");
export const subscriptionsTo = selectLiveBy("topic");

export const dueSubscriptions = statement(
  ({ db, oneOf }, { now, busyAccounts, limit }: { now: number; busyAccounts: string[]; limit: number }) =>
    db
      .selectFrom("subscriptions")
      .select(["id", "account_id"])
      .where("due_at", "<=", now)
      .where(({ not }) => not(oneOf("account_id", busyAccounts)))
      .orderBy("due_at")
      .limit(limit),
);

export const expiredSubscriptions = statement(({ db }, { now, limit }: { now: number; limit: number }) =>
  db.selectFrom("subscriptions").select("id").where("expires_at", "<=", now).limit(limit),
);

export const credentialUse = statement(({ db }, { id }: { id: string }) =>
  db.selectFrom("credentials").select(["created_at", "last_used_at"]).where("id", "=", id),
);

export async function eraseSubscriptions({ db, oneOf }: Transaction, ids: string[]): Promise<void> {
  await db.deleteFrom("subscriptions").where(oneOf("id", ids)).execute();
}

/** Cuts short the pause after a failure. */
export async function retryNow({ db }: Transaction, id: string, now: number): Promise<void> {
  await db
    .updateTable("subscriptions")
    .set({ due_at: now })
    .where("id", "=", id)
    .where("lease", "is", null)
    .execute();
}

export async function endAllLeases({ db }: Transaction, now: number): Promise<void> {
  await db
    .updateTable("subscriptions")
    .set({ lease: null, due_at: now })
    .where("due_at", "is not", null)
    .where("lease", "is not", null)
    .execute();
}

/** False until something has subscribed, and again once every trace of that is gone. */
export async function hasDeliveryHistory({ db }: Connection): Promise<boolean> {
  const found = await Promise.all([
    db.selectFrom("subscriptions").select("id").limit(1).executeTakeFirst(),
    db.selectFrom("delivery_outcomes").select("task_id").limit(1).executeTakeFirst(),
  ]);
  return found.some(Boolean);
}

const selectAny = statement(({ db }) => db.selectFrom("subscriptions").select("id").limit(1));

export async function hasSubscriptions(connection: Connection): Promise<boolean> {
  return (await selectAny(connection, {})).length > 0;
}

/** For after the clock has been set back, which would otherwise lengthen every pause by as much. */
export async function bringForward({ db }: Transaction, latest: number): Promise<void> {
  await db.updateTable("subscriptions").set({ due_at: latest }).where("due_at", ">", latest).execute();
}
