import { MiB } from "../../contract/limits.ts";
import { databaseFile, type StoreOptions } from "../location.ts";
import type { Connection, Transaction } from "./engine.ts";
import { makeSelfContained } from "./sqlite-file.ts";

/** New rows soon fill this much free space, so giving it back would be work for nothing. */
const spareBytes = 4 * MiB;

/** How long one call may hold the write lock, apart from its commit. */
const longestTurn = 10;
const mostPagesInTurn = 512;

/** Gives a little of the space that deleted rows took back to the file system, once the journal is emptied. */
export async function reclaimSpace({ query }: Transaction): Promise<void> {
  // The cost of a page grows with the number that are free, so a count alone would not bound the time.
  const until = performance.now() + longestTurn;
  for (let page = 0; page < mostPagesInTurn && performance.now() < until; page++) {
    await query("pragma incremental_vacuum(1)", []);
  }
}

/** Never true on PostgreSQL, whose autovacuum looks after its own files. */
export async function hasSpaceToReclaim({ engine, query }: Connection): Promise<boolean> {
  if (engine !== "sqlite") return false;
  const { rows } = await query(
    `select 1 from pragma_auto_vacuum, pragma_freelist_count, pragma_page_size
      where auto_vacuum > 0 and freelist_count * page_size > ?`,
    [spareBytes],
  );
  return rows.length > 0;
}

/**
 * A SQLite file that was made with schema 1 cannot shrink until it has been rebuilt once. That cannot be part
 * of a migration's transaction, and the server works without it, so a failure only means another try later.
 */
export async function allowReclaiming({ engine, query }: Connection, options: StoreOptions): Promise<void> {
  if (engine !== "sqlite") return;
  if ((await query("select 1 from pragma_auto_vacuum where auto_vacuum > 0", [])).rows.length > 0) return;
  options.notify?.("Rebuilding the database once, so that deleting gives disk space back.");
  try {
    makeSelfContained(databaseFile(options.data), { vacuum: true });
  } catch (error) {
    options.notify?.(
      `Could not rebuild the database: ${(error as Error).message}. ` +
        "Nothing was lost, and the next start tries again.",
    );
  }
}

/** A little at a time. Left to fill, SQLite's journal is emptied in one go, which holds up every request. */
export async function emptyJournal({ engine, query }: Connection): Promise<void> {
  if (engine === "sqlite") await query("pragma wal_checkpoint(passive)", []);
}
