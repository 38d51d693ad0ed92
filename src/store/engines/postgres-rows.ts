import { type TableName, tables } from "../schema/index.ts";
import { quoted, setFrom } from "./connection.ts";

type Row = Record<string, unknown>;
type Statement = [sql: string, parameters: unknown[]];

/**
 * Any number of rows as a few parameters. Plain columns travel as JSON. The sealed ones travel end to end
 * in one binary value, since as hex in the JSON they would cost more to parse than to store.
 */
function send(
  table: TableName,
  rows: Row[],
  columns: string[],
): { from: string; value(column: string): string; parameters: unknown[] } {
  const sealed = columns.find((column) => column === tables[table].sealed);
  const from = `json_populate_recordset(null::"${table}", $1) with ordinality sent`;
  const value = (column: string): string =>
    column === sealed
      ? "substring($2::bytea from ($3::int[])[ordinality] for nullif(($4::int[])[ordinality], 0))"
      : `sent."${column}"`;
  if (!sealed) return { from, value, parameters: [JSON.stringify(rows)] };

  const values = rows.map((row) => (row[sealed] as Uint8Array | null) ?? Buffer.alloc(0));
  const sizes = values.map(({ length }) => length);
  let next = 1;
  const starts = sizes.map((size) => {
    next += size;
    return next - size;
  });
  const plain = JSON.stringify(rows.map((row) => ({ ...row, [sealed]: undefined })));
  return { from, value, parameters: [plain, Buffer.concat(values), `{${starts}}`, `{${sizes}}`] };
}

export function insertRows(table: TableName, rows: object[], columns: string[]): Statement {
  const { from, value, parameters } = send(table, rows as Row[], columns);
  return [
    `insert into "${table}" (${quoted(columns)}) select ${columns.map(value)} from ${from}`,
    parameters,
  ];
}

export function updateRows(table: TableName, rows: object[], columns: string[]): Statement {
  const { from, value, parameters } = send(table, rows as Row[], columns);
  return [`update ${setFrom(table, columns, from, value)}`, parameters];
}
