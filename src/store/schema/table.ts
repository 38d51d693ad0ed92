/**
 * A table's definition, in SQL that both engines accept. `sorted_text` compares byte by byte on both,
 * so that ids keep their order whatever the database's locale.
 */
export interface Table {
  columns: string;
  key: string[];
  indexes?: Index[];
  /** Small rows, which SQLite can keep in the key's own tree. */
  narrow?: true;
  /** The column that holds encrypted content. It is bound to the table's name and the row's key. */
  sealed?: string;
}

export interface Index {
  /** Its columns, as SQL. The index is named after them. */
  on: string;
  where?: string;
  unique?: true;
}

export const requestKeys: Index = { on: "request_key", where: "request_key is not null", unique: true };
