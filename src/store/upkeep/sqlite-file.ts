import { DatabaseSync } from "@photostructure/sqlite";

/** Moves the journal's contents into the file, which then stands alone. `vacuum` drops free pages first. */
export function settleFile(file: string, { vacuum = false } = {}): void {
  const database = new DatabaseSync(file, { timeout: 5000 });
  try {
    if (vacuum) database.exec("vacuum");
    database.exec("pragma wal_checkpoint(truncate)");
  } finally {
    database.close();
  }
}
