import type { Table } from "./table.ts";

export type CardTables = Record<never, never>;

export const cardTables: Record<keyof CardTables, Table> = {};
