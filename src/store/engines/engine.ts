import type { Expression, Kysely, SqlBool } from "kysely";
import type { TableName, Tables } from "../schema/index.ts";
import type { Notices } from "./notices.ts";

export type EngineName = "sqlite" | "postgres";

/**
 * Why a database is opened. Only `requests` has time limits, since the other two take as long as the data is
 * large. For a `migration`, SQLite's foreign keys are off.
 */
export type Purpose = "requests" | "upkeep" | "migration";

export type Query = (sql: string, parameters: readonly unknown[]) => Promise<QueryResult>;

export interface QueryResult {
  rows: unknown[];
  changed: number;
}

export interface Connection {
  engine: EngineName;
  db: Kysely<Tables>;
  query: Query;
  /** `column in (values)` with one parameter, so that the statement is prepared once for any list. */
  oneOf(column: string, values: readonly string[]): Expression<SqlBool>;
}

export interface Transaction extends Connection {
  insert<Name extends TableName>(table: Name, rows: Tables[Name][]): Promise<void>;
  /** Each row holds the table's key and the same columns to set. */
  update<Name extends TableName>(table: Name, rows: Partial<Tables[Name]>[]): Promise<void>;
  /** Wakes whoever waits on the topic, on every server, once this commits. Those here also get `value`. */
  announce(topic: string, value?: unknown): void;
  /** Sends the commit right behind these last statements, instead of waiting for their answer first. */
  withCommit(statements: Promise<unknown>): void;
  /** A count that rises whenever the database may have changed, by this process or any other. */
  changes(): number;
}

/**
 * A database. Its own queries see what is committed. Writes take turns across all servers, so nothing
 * changes under a transaction, and sequence numbers commit in order.
 */
export interface Engine extends Connection {
  notices: Notices;
  /** Resolves once the work is synced to disk. Never wait on the network inside it. */
  write<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result>;
  /** From now on, `check` runs ahead of any write that may follow another process's. It throws to refuse. */
  checkAfterOthers(check: (transaction: Transaction) => Promise<void>): void;
  close(): Promise<void>;
}
