import type { Connection } from "../engine.ts";

/** A little at a time. Left to fill, SQLite's journal is emptied in one go, which holds up every request. */
export async function emptyJournal({ engine, query }: Connection): Promise<void> {
  if (engine === "sqlite") await query("pragma wal_checkpoint(passive)", []);
}
