import { withSnapshot } from "../backups/snapshot.ts";
import type { Connection } from "../engines/engine.ts";
import type { StoreOptions } from "../location.ts";
import { readPage, sealedTables, unseal, walk } from "../schema/pages.ts";
import type { DamagedRow, Vault } from "./vault.ts";

/** Opens every sealed row, and gives those that do not open. It holds up no server. */
export function findDamagedRows(options: StoreOptions, vault: Vault): Promise<DamagedRow[]> {
  return withSnapshot(options, async (snapshot) => {
    const damaged: DamagedRow[] = [];
    const unheard = (): void => {};
    await walk(snapshot, sealedTables, unheard, async (table, after) => {
      const page = await readPage(snapshot, table, after);
      for (const row of page) unseal(vault, table, row, (damage) => damaged.push(damage));
      return page;
    });
    return damaged;
  });
}

/** The first fault that SQLite finds in its file's own structure, if there is one. */
export async function faultInFile({ engine, query }: Connection): Promise<string | undefined> {
  if (engine !== "sqlite") return undefined;
  const { quick_check } = (await query("pragma quick_check(1)", [])).rows[0] as { quick_check: string };
  return quick_check === "ok" ? undefined : quick_check;
}
