import {
  type DatabaseConnection,
  DummyDriver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
} from "kysely";
import { type TableName, tables } from "../schema/index.ts";
import type { Connection, EngineName, Query } from "./engine.ts";

/** Hands Kysely's queries to an engine, which looks after connections and transactions itself. */
class EngineDriver extends DummyDriver {
  constructor(private readonly query: Query) {
    super();
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    return {
      executeQuery: async <Row>({ sql, parameters }: { sql: string; parameters: readonly unknown[] }) => {
        const { rows, changed } = await this.query(sql, parameters);
        return { rows: rows as Row[], numAffectedRows: BigInt(changed) };
      },
      streamQuery: () => {
        throw new Error("Page through the rows instead of streaming them.");
      },
    };
  }

  override async beginTransaction(): Promise<void> {
    throw new Error("Use engine.write for a transaction.");
  }
}

export function connectionOver(engine: EngineName, query: Query): Connection {
  const onSqlite = engine === "sqlite";
  return {
    engine,
    query,
    db: new Kysely({
      dialect: {
        createDriver: () => new EngineDriver(query),
        // SQLite's own adapter would add a lock around each query, and we have no use for either's extras.
        createAdapter: () => new PostgresAdapter(),
        createQueryCompiler: () => (onSqlite ? new SqliteQueryCompiler() : new PostgresQueryCompiler()),
        createIntrospector: (db) => (onSqlite ? new SqliteIntrospector(db) : new PostgresIntrospector(db)),
      },
    }),
    oneOf: (column, values) =>
      onSqlite
        ? sql`${sql.ref(column)} in (select value from json_each(${sql.val(values)}))`
        : sql`${sql.ref(column)} = any(${sql.val(values)}::text[])`,
  };
}

export function quoted(names: string[]): string[] {
  return names.map((name) => `"${name}"`);
}

/** What follows `update` to set a table's rows from those that were sent, matching them by key. */
export function setFrom(
  table: TableName,
  columns: string[],
  from: string,
  value: (column: string) => string,
): string {
  const { key } = tables[table];
  const set = columns
    .filter((column) => !key.includes(column))
    .map((column) => `"${column}" = ${value(column)}`);
  const match = key.map((column) => `stored."${column}" = ${value(column)}`);
  return `"${table}" as stored set ${set} from ${from} where ${match.join(" and ")}`;
}
