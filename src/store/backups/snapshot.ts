import { DatabaseSync } from "@photostructure/sqlite";
import { connectionOver } from "../engines/connection.ts";
import type { Connection } from "../engines/engine.ts";
import { databaseFile, type StoreOptions } from "../location.ts";

/** Reads the database as it is at one instant, for as long as that takes, and holds up no writer. */
export async function withSnapshot<Result>(
  { data, database }: StoreOptions,
  read: (snapshot: Connection) => Promise<Result>,
): Promise<Result> {
  const { snapshot, close } = database ? await ofPostgres(database) : ofSqlite(databaseFile(data));
  try {
    return await read(snapshot);
  } finally {
    await close();
  }
}

interface Opened {
  snapshot: Connection;
  close(): unknown;
}

function ofSqlite(file: string): Opened {
  const database = new DatabaseSync(file, { readOnly: true, timeout: 5000 });
  database.exec("begin");
  const snapshot = connectionOver("sqlite", async (sql, parameters) => ({
    rows: database.prepare(sql).all(...(parameters as null[])),
    changed: 0,
  }));
  return { snapshot, close: () => database.close() };
}

async function ofPostgres(url: string): Promise<Opened> {
  const { Sessions } = await import("../engines/postgres-sessions.ts");
  const client = await new Sessions(url, "upkeep").connect(
    "begin isolation level repeatable read, read only",
  );
  const snapshot = connectionOver("postgres", async (sql, parameters) => ({
    rows: (await client.query(sql, [...parameters])).rows,
    changed: 0,
  }));
  return { snapshot, close: () => client.end() };
}
