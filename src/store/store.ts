import { existsSync } from "node:fs";
import { unavailable } from "../contract/errors.ts";
import type { Engine } from "./engine.ts";
import { keyFiles, unlockKeyring } from "./keys.ts";
import { copiesBeforeUpgrades, databaseFile, openEngine, type StoreOptions } from "./location.ts";
import { readMeta } from "./meta.ts";
import { ensureSchema, storedVersion } from "./migrations/index.ts";
import { upgrade } from "./migrations/upgrade.ts";
import { schemaVersion } from "./schema/version.ts";
import { Vault } from "./vault.ts";

export { databaseFile, type StoreOptions };

export interface Store extends Engine {
  vault: Vault;
  /** Aborts when a newer Intray turns out to have upgraded the data. Every write is refused from then on. */
  outdated: AbortSignal;
}

/** The files that give away stored content, or let their writer act as the operator. */
export function secretFiles(options: StoreOptions): string[] {
  const database = databaseFile(options.data);
  const copies = copiesBeforeUpgrades(options.data).filter((file) => existsSync(file));
  return [...keyFiles(options), database, `${database}-wal`, `${database}-shm`, ...copies];
}

/** The schema version of the data in a place, or undefined if there is none. It makes and upgrades nothing. */
export async function versionOfData(options: StoreOptions): Promise<number | undefined> {
  if (!options.database && !existsSync(databaseFile(options.data))) return undefined;
  const engine = await openEngine(options);
  return storedVersion(engine).finally(engine.close);
}

/** Opens the database, brings its schema up to date and unlocks its content. */
export async function openStore(options: StoreOptions): Promise<Store> {
  const engine = await openEngine(options);
  try {
    await upgrade(engine, options);
    const keyring = await engine.write(async (transaction) => {
      await ensureSchema(transaction);
      return unlockKeyring(transaction, options);
    });
    return { ...engine, vault: new Vault(keyring), outdated: watchVersion(engine) };
  } catch (error) {
    await engine.close();
    throw error;
  }
}

/** No migration starts beside an older process, but one that has lost its connection cannot be seen. */
function watchVersion(engine: Engine): AbortSignal {
  const outdated = new AbortController();
  engine.checkAfterOthers(async (transaction) => {
    if (Number(await readMeta(transaction, "schema_version")) === schemaVersion) return;
    outdated.abort();
    throw unavailable("A newer Intray has upgraded the data, so this one can no longer write to it.");
  });
  return outdated.signal;
}
