import type { Connection, Transaction } from "./engines/engine.ts";

/** `url` is where a server last listened, and `clock` holds the uptime. */
export type MetaName = "schema_version" | "keyring" | "url" | "clock";

export async function readMeta({ db }: Connection, name: MetaName): Promise<string | undefined> {
  const row = await db.selectFrom("meta").select("value").where("name", "=", name).executeTakeFirst();
  return row?.value;
}

export async function writeMeta({ db }: Transaction, name: MetaName, value: string): Promise<void> {
  await db
    .insertInto("meta")
    .values({ name, value })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }))
    .execute();
}
