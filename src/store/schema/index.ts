import { type AccountTables, accountTables } from "./accounts.ts";
import { type CardTables, cardTables } from "./cards.ts";
import { type DeliveryTables, deliveryTables } from "./deliveries.ts";
import { type SignInTables, signInTables } from "./sign-in.ts";
import type { Table } from "./table.ts";
import { type TaskTables, taskTables } from "./tasks.ts";
import { type WorkflowTables, workflowTables } from "./workflows.ts";

export interface Tables
  extends AccountTables,
    SignInTables,
    TaskTables,
    WorkflowTables,
    DeliveryTables,
    CardTables {}

export type TableName = keyof Tables;

/** Every table, each after those that it refers to. */
export const tables: Record<TableName, Table> = {
  ...accountTables,
  ...signInTables,
  ...taskTables,
  ...workflowTables,
  ...deliveryTables,
  ...cardTables,
};
