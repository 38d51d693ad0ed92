import { existsSync } from "node:fs";
import { unavailable } from "../contract/errors.ts";
import { keyFiles, unlockKeyring } from "./encryption/keys.ts";
import { Vault } from "./encryption/vault.ts";
import type { Connection, Engine } from "./engines/engine.ts";
import { allowReclaiming } from "./engines/sqlite-space.ts";
import { copiesBeforeUpgrades, databaseFile, openEngine, type StoreOptions } from "./location.ts";
import { readMeta } from "./meta.ts";
import { ensureSchema, storedVersion } from "./migrations/index.ts";
import { upgrade } from "./migrations/upgrade.ts";

export { databaseFile, type StoreOptions };

/** What the services are given. It cannot write, so every write has to go through the commit queue. */
export interface Store extends Connection {
  vault: Vault;
  notices: Engine["notices"];
}

export interface OpenStore extends Store, Engine {
  /**
   * Aborts when the data's schema or key turns out to have changed, with a reason worded for the operator.
   * Every write is refused from then on.
   */
  outdated: AbortSignal;
}

/** The files that reveal stored content to whoever reads them, or make whoever writes them the operator. */
export function secretFiles(options: StoreOptions): string[] {
  const database = databaseFile(options.data);
  const copies = copiesBeforeUpgrades(options.data);
  return [...keyFiles(options), database, `${database}-wal`, `${database}-shm`, ...copies];
}

/** The schema version of the data in a place, or undefined if there is none. It makes and upgrades nothing. */
export async function versionOfData(options: StoreOptions): Promise<number | undefined> {
  if (!options.database && !existsSync(databaseFile(options.data))) return undefined;
  const engine = await openEngine(options);
  return storedVersion(engine).finally(engine.close);
}

/** Opens the database, brings its schema up to date and unlocks its content. */
export async function openStore(options: StoreOptions): Promise<OpenStore> {
  const engine = await openEngine(options);
  try {
    await upgrade(engine, options);
    const { keyring, format } = await engine.write(async (transaction) => {
      await ensureSchema(transaction);
      return { keyring: await unlockKeyring(transaction, options), format: await readFormat(transaction) };
    });
    if (options.exclusive) await allowReclaiming(engine, options);
    return { ...engine, vault: new Vault(keyring), outdated: watchFormat(engine, format) };
  } catch (error) {
    await engine.close();
    throw error;
  }
}

/** What a process must agree with in order to write. */
type Format = [version?: string, keyring?: string];

function readFormat(connection: Connection): Promise<Format> {
  return Promise.all([readMeta(connection, "schema_version"), readMeta(connection, "keyring")]);
}

/** No migration or rotation starts beside a running server, but one that has lost its connection is not seen. */
function watchFormat(engine: Engine, [version, keyring]: Format): AbortSignal {
  const outdated = new AbortController();
  engine.checkAfterOthers(async (transaction) => {
    const [versionNow, keyringNow] = await readFormat(transaction);
    if (versionNow !== version) {
      outdated.abort("A newer Intray has upgraded the data. Upgrade this one too.");
    } else if (keyringNow !== keyring) {
      outdated.abort("The data's key has been changed. Start this server again, with the new key.");
    }
    if (outdated.signal.aborted)
      throw unavailable(`This server has stopped writing. ${outdated.signal.reason}`);
  });
  return outdated.signal;
}
