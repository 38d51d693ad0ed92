import { type AccountTables, accountTables } from "./accounts.ts";
import { type DeliveryTables, deliveryTables } from "./deliveries.ts";
import { type FileTables, fileTables } from "./files.ts";
import { type LogTables, logTables } from "./logs.ts";
import { type MailboxTables, mailboxTables } from "./mailboxes.ts";
import { type MessageTables, messageTables } from "./messages.ts";
import { type SignInTables, signInTables } from "./sign-in.ts";
import type { Table } from "./table.ts";
import { type TaskTables, taskTables } from "./tasks.ts";

export interface Tables
  extends AccountTables,
    MailboxTables,
    SignInTables,
    TaskTables,
    MessageTables,
    FileTables,
    LogTables,
    DeliveryTables {}

export type TableName = keyof Tables;

/** Every table, each after those that it refers to. */
export const tables: Record<TableName, Table> = {
  ...accountTables,
  ...mailboxTables,
  ...signInTables,
  ...taskTables,
  ...messageTables,
  ...fileTables,
  ...logTables,
  ...deliveryTables,
};
