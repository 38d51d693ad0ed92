import { sql } from "kysely";
import { KiB, limits } from "../../contract/limits.ts";
import type { NewLogEntry } from "../../contract/operations/logs.ts";
import { damagedText, type Vault } from "../encryption/vault.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { statement } from "../engines/statement.ts";
import { chargeFileBytes } from "../files/files.ts";
import type { Tables } from "../schema/index.ts";
import type { Store } from "../store.ts";
import type { RequestKey } from "../tasks/events.ts";

export type Log = Omit<Tables["logs"], "line">;

/** The entries of one append. */
export interface LogChunk {
  entries: NewLogEntry[];
  attempt: number;
  at: number;
}

export type LogLine = Pick<NewLogEntry, "kind" | "text">;

/** What a chunk's row takes besides its entries, so that many tiny appends are bounded too. */
const bytesPerChunk = 200;
const pageBytes = 512 * KiB;
const chunksAtOnce = 1000;

/** The most that reading one page can give, since a page ends with the chunk that fills it. */
export const largestLogPage = pageBytes + limits.bodyBytes;

const selectLog = statement(({ db }, { id }: { id: string }) =>
  db
    .selectFrom("logs")
    .select(["task_id", "account_id", "last_sequence", "bytes", "start_sequence", "start_bytes"])
    .where("task_id", "=", id),
);

export async function readLog(connection: Connection, id: string): Promise<Log | undefined> {
  return (await selectLog(connection, { id }))[0];
}

/** The earlier append with this request key. */
export const chunksByKey = statement(({ db }, { id, key }: { id: string; key: string }) =>
  db
    .selectFrom("log_chunks")
    .select(["sequence", "fingerprint"])
    .where("task_id", "=", id)
    .where("request_key", "=", key),
);

export function newLog(task_id: string, account_id: string): Log {
  return { task_id, account_id, last_sequence: 0, bytes: 0, start_sequence: 0, start_bytes: 0 };
}

/** Adds a chunk, and drops the oldest after the log's start if that makes it too long. Gives the log as it then is. */
export async function appendChunk(
  transaction: Transaction,
  vault: Vault,
  before: Log,
  { chunk, line, key }: { chunk: LogChunk; line?: LogLine; key: RequestKey },
): Promise<Log> {
  const { task_id } = before;
  const sequence = before.last_sequence + chunk.entries.length;
  const entries = vault.seal(["log_chunks", task_id, sequence], chunk);
  const bytes = entries.length + bytesPerChunk;
  const log = { ...before, last_sequence: sequence, bytes: before.bytes + bytes };
  if (before.start_bytes < limits.logStartBytes)
    Object.assign(log, { start_sequence: sequence, start_bytes: log.bytes });
  if (log.bytes - log.start_bytes > limits.logEndBytes) log.bytes -= await trim(transaction, log);

  const sealed = vault.seal(["logs", task_id], line ?? null);
  await Promise.all([
    before.last_sequence === 0
      ? transaction.insert("logs", [{ ...log, line: sealed }])
      : transaction.update("logs", [line ? { ...log, line: sealed } : log]),
    transaction.insert("log_chunks", [
      {
        task_id,
        sequence,
        count: chunk.entries.length,
        bytes,
        request_key: key.key,
        fingerprint: key.fingerprint,
        entries,
      },
    ]),
    chargeFileBytes(transaction, log.account_id, log.bytes - before.bytes),
  ]);
  return log;
}

const selectSizes = statement(({ db }, { id, after }: { id: string; after: number }) =>
  db
    .selectFrom("log_chunks")
    .select(["sequence", "bytes"])
    .where("task_id", "=", id)
    .where("sequence", ">", after)
    .orderBy("sequence")
    .limit(chunksAtOnce),
);

/** The fewest chunks after a sequence that reach a size: the sequence where they end, and their size. */
async function span(
  connection: Connection,
  id: string,
  after: number,
  size: number,
): Promise<{ last: number; bytes: number }> {
  const found = { last: after, bytes: 0 };
  for (const { sequence, bytes } of await selectSizes(connection, { id, after })) {
    if (found.bytes >= size) break;
    found.last = sequence;
    found.bytes += bytes;
  }
  return found;
}

/** Gives the bytes that it freed. It frees some to spare, so that most appends need not trim. */
async function trim(
  transaction: Transaction,
  { task_id, bytes, start_sequence, start_bytes }: Log,
): Promise<number> {
  const excess = bytes - start_bytes - limits.logEndBytes;
  const dropped = await span(transaction, task_id, start_sequence, excess + limits.logEndBytes / 32);
  await transaction.db
    .deleteFrom("log_chunks")
    .where("task_id", "=", task_id)
    .where("sequence", ">", start_sequence)
    .where("sequence", "<=", dropped.last)
    .execute();
  return dropped.bytes;
}

const selectChunks = statement(({ db }, { id, after, last }: { id: string; after: number; last: number }) =>
  db
    .selectFrom("log_chunks")
    .select(["sequence", "count", "entries"])
    .where("task_id", "=", id)
    .where("sequence", ">", after)
    .where("sequence", "<=", last)
    .orderBy("sequence"),
);

/** A page of the chunks that end after a sequence, each with the sequence of its first entry. */
export async function readChunks(
  store: Store,
  id: string,
  after: number,
): Promise<(LogChunk & { first: number })[]> {
  const { last } = await span(store, id, after, pageBytes);
  return (await selectChunks(store, { id, after, last })).map(({ sequence, count, entries }) => {
    const chunk = store.vault.tryOpen<LogChunk>(["log_chunks", id, sequence], entries);
    if (chunk) return { ...chunk, first: sequence - count + 1 };
    return { entries: [{ kind: "notice", text: damagedText }], attempt: 1, at: 0, first: sequence };
  });
}

const selectLines = statement(({ db, oneOf }, { ids }: { ids: string[] }) =>
  db.selectFrom("logs").select(["task_id", "line"]).where(oneOf("task_id", ids)).orderBy("task_id"),
);

export async function latestLines(store: Store, ids: string[]): Promise<(LogLine & { task_id: string })[]> {
  return (await selectLines(store, { ids })).flatMap(({ task_id, line: sealed }) => {
    const line = store.vault.tryOpen<LogLine | null>(["logs", task_id], sealed);
    return line ? { task_id, ...line } : [];
  });
}

/** Erases the logs of tasks, and frees their share of each worker's file storage. */
export function eraseLogs({ db, oneOf }: Transaction, ids: string[]): Promise<unknown> {
  const logs = db.selectFrom("logs").where(oneOf("task_id", ids));
  const freed = logs
    .select(sql<number>`sum(bytes)`.as("bytes"))
    .where("account_id", "=", sql.ref<string>("usage.account_id"));
  return Promise.all([
    db
      .updateTable("usage")
      .set({ file_bytes: sql`file_bytes - ${freed}` })
      .where("account_id", "in", logs.select("account_id"))
      .execute(),
    db.deleteFrom("logs").where(oneOf("task_id", ids)).execute(),
  ]);
}
