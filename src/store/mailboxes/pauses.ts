import type { PauseCause } from "../../contract/operations/pauses.ts";
import type { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";

export interface StoredPause {
  episode: string;
  /** The id of the deliveries that alert its owner. */
  alertId: string;
  cause: PauseCause;
  reason: string;
  until: number;
  resets: boolean;
}

/** By mailbox. A pause stays stored after its time, so that its episode is still known. */
export async function readPauses(
  { db, oneOf }: Connection,
  vault: Vault,
  mailboxIds: string[],
): Promise<Map<string, StoredPause>> {
  const rows = await db.selectFrom("pauses").selectAll().where(oneOf("mailbox_id", mailboxIds)).execute();
  return new Map(
    rows.flatMap(({ mailbox_id, pause }) => {
      const opened = vault.tryOpen<StoredPause>(["pauses", mailbox_id], pause);
      return opened ? [[mailbox_id, opened]] : [];
    }),
  );
}

export async function writePause(
  { db }: Transaction,
  vault: Vault,
  mailboxId: string,
  stored: StoredPause,
): Promise<void> {
  const pause = vault.seal(["pauses", mailboxId], stored);
  await db
    .insertInto("pauses")
    .values({ mailbox_id: mailboxId, pause })
    .onConflict((conflict) => conflict.column("mailbox_id").doUpdateSet({ pause }))
    .execute();
}

export async function erasePause({ db }: Transaction, mailboxId: string): Promise<void> {
  await db.deleteFrom("pauses").where("mailbox_id", "=", mailboxId).execute();
}
