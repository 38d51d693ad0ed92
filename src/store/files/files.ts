import { sql } from "kysely";
import { KiB } from "../../contract/limits.ts";
import type { Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import type { Store } from "../store.ts";

/** Files live in the database, in sealed pieces, so that every server and every backup has them. */
export const chunkBytes = 256 * KiB;

const insertChunk = statement(
  ({ db }, { file_id, position, bytes }: { file_id: string; position: number; bytes: Uint8Array }) =>
    db.insertInto("file_chunks").values({ file_id, position, bytes }),
);

const selectChunk = statement(({ db }, { id, position }: { id: string; position: number }) =>
  db.selectFrom("file_chunks").select("bytes").where("file_id", "=", id).where("position", "=", position),
);

export async function* readChunks(store: Store, id: string, size: number): AsyncGenerator<Uint8Array> {
  for (let position = 0; position * chunkBytes < size; position++) {
    const [row] = await selectChunk(store, { id, position });
    if (!row) throw new Error("A file was erased while it was being read.");
    yield store.vault.openBytes(["file_chunks", id, position], row.bytes);
  }
}

export async function fileBytesOf({ db }: Connection, accountId: string): Promise<number> {
  const usage = await db
    .selectFrom("usage")
    .select("file_bytes")
    .where("account_id", "=", accountId)
    .executeTakeFirst();
  return usage?.file_bytes ?? 0;
}

export function chargeFileBytes({ db }: Transaction, accountId: string, bytes: number): Promise<unknown> {
  return db
    .updateTable("usage")
    .set({ file_bytes: sql`file_bytes + ${bytes}` })
    .where("account_id", "=", accountId)
    .execute();
}

/** A file that is being uploaded. Unless more of it arrives, it is deleted at the uptime `discardAt`. */
export interface PartialFile {
  id: string;
  accountId: string;
  discardAt: number;
}

export function beginFile({ insert }: Transaction, taskId: string, file: PartialFile): Promise<void> {
  return insert("files", [
    { id: file.id, task_id: taskId, account_id: file.accountId, size: 0, discard_at: file.discardAt },
  ]);
}

/** `offset` is a whole number of chunks. */
export function appendToFile(
  transaction: Transaction,
  vault: Vault,
  { id, accountId, discardAt }: PartialFile,
  { offset, block }: { offset: number; block: Uint8Array },
): Promise<unknown> {
  const chunks = Array.from({ length: Math.ceil(block.length / chunkBytes) }, (_, index) => {
    const position = offset / chunkBytes + index;
    const plain = block.subarray(index * chunkBytes, (index + 1) * chunkBytes);
    return { file_id: id, position, bytes: vault.sealBytes(["file_chunks", id, position], plain) };
  });
  return Promise.all([
    chargeFileBytes(transaction, accountId, block.length),
    transaction.update("files", [{ id, size: offset + block.length, discard_at: discardAt }]),
    ...chunks.map((chunk) => insertChunk(transaction, chunk)),
  ]);
}

/** False once the sweeper has begun to delete it. */
export async function isBeingUploaded({ db }: Connection, id: string): Promise<boolean> {
  const rows = await db
    .selectFrom("files")
    .select("id")
    .where("id", "=", id)
    .where("discard_at", ">", 0)
    .execute();
  return rows.length > 0;
}

export function keepFile({ update }: Transaction, id: string): Promise<void> {
  return update("files", [{ id, discard_at: null }]);
}

export function shareFiles({ insert }: Transaction, fileIds: string[], task_id: string): Promise<void> {
  return insert(
    "file_shares",
    fileIds.map((file_id) => ({ file_id, task_id })),
  );
}

/** Hands the files of erased tasks to another task that shares them, and leaves the rest for the sweeper. */
export function releaseFiles({ db, oneOf }: Transaction, taskIds: string[]): Promise<unknown> {
  const heir = sql<string | null>`(select min(task_id) from file_shares where file_id = files.id)`;
  return Promise.all([
    db.deleteFrom("file_shares").where(oneOf("task_id", taskIds)).execute(),
    db
      .updateTable("files")
      .set({
        task_id: sql`coalesce(${heir}, task_id)`,
        discard_at: sql`case when ${heir} is null then 0 end`,
      })
      .where(oneOf("task_id", taskIds))
      .execute(),
  ]);
}

const selectDiscarded = statement(({ db }, { now }: { now: number }) =>
  db.selectFrom("files").select("id").where("discard_at", "<=", now).limit(1),
);

export async function nextDiscardedFile(connection: Connection, now: number): Promise<string | undefined> {
  return (await selectDiscarded(connection, { now }))[0]?.id;
}

const deletedAtOnce = 8 * chunkBytes;

/** Deletes the end of a file that is not attached to anything, and frees its quota. True if more is left. */
export async function shrinkFile(transaction: Transaction, id: string): Promise<boolean> {
  const { db, update } = transaction;
  const file = await db
    .selectFrom("files")
    .selectAll()
    .where("id", "=", id)
    .where("discard_at", "is not", null)
    .executeTakeFirst();
  if (!file) return false;
  const chunksLeft = Math.ceil(Math.max(0, file.size - deletedAtOnce) / chunkBytes);
  const size = chunksLeft * chunkBytes;
  await db.deleteFrom("file_chunks").where("file_id", "=", id).where("position", ">=", chunksLeft).execute();
  await chargeFileBytes(transaction, file.account_id, size - file.size);
  if (size > 0) await update("files", [{ id, size, discard_at: 0 }]);
  else await db.deleteFrom("files").where("id", "=", id).execute();
  return size > 0;
}
