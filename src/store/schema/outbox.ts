import type { Table } from "./table.ts";

export type OutboxTables = Record<never, never>;

export const outboxTables: Record<keyof OutboxTables, Table> = {};
