/**
 * A table's definition, in SQL that both engines accept. `sorted_text` compares byte by byte on both,
 * so that ids keep their order whatever the database's locale.
 */
export interface Table {
  columns: string;
  key: string[];
  /** Each is what follows `create [unique] index`, without the name. */
  indexes?: { on: string; where?: string; unique?: true }[];
  /** Small rows, which SQLite can keep in the key's own tree. */
  narrow?: true;
  /** The column that holds encrypted content. It is bound to the table's name and the row's key. */
  sealed?: string;
}
