import type { Card } from "../../contract/operations/cards.ts";
import type { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";

export type StoredCard = Pick<Card, "description" | "skills" | "published" | "revision">;

const blankCard: StoredCard = { description: "", skills: [], published: false, revision: 0 };

export async function readCard({ db }: Connection, vault: Vault, mailboxId: string): Promise<StoredCard> {
  const row = await db
    .selectFrom("cards")
    .select("card")
    .where("mailbox_id", "=", mailboxId)
    .executeTakeFirst();
  return (row && vault.tryOpen(["cards", mailboxId], row.card)) ?? blankCard;
}

export async function writeCard(
  { db }: Transaction,
  vault: Vault,
  mailboxId: string,
  stored: StoredCard,
): Promise<void> {
  const card = vault.seal(["cards", mailboxId], stored);
  await db
    .insertInto("cards")
    .values({ mailbox_id: mailboxId, card })
    .onConflict((conflict) => conflict.column("mailbox_id").doUpdateSet({ card }))
    .execute();
}
