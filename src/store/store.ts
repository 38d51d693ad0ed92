import { accessSync, constants, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { type Engine, StartError } from "./engine.ts";
import { lockFolder, openSqlite } from "./engines/sqlite.ts";
import { type KeySource, keyFiles, unlockKeyring } from "./keys.ts";
import { migrate, storedVersion } from "./migrations.ts";
import { Vault } from "./vault.ts";

export interface StoreOptions extends KeySource {
  /** A PostgreSQL URL. Without one, the database is a SQLite file in `data`. */
  database?: string;
  /** Refuse to share a SQLite folder with a server: notices of commits do not cross processes there. */
  exclusive?: boolean;
}

export interface Store extends Engine {
  vault: Vault;
}

export function databaseFile(data: string): string {
  return join(data, "intray.db");
}

/** The files that give away stored content, or let their writer act as the operator. */
export function secretFiles(options: StoreOptions): string[] {
  const database = databaseFile(options.data);
  return [...keyFiles(options), database, `${database}-wal`, `${database}-shm`];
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
    const keyring = await engine.write(async (transaction) => {
      await migrate(transaction);
      return unlockKeyring(transaction, options);
    });
    return { ...engine, vault: new Vault(keyring) };
  } catch (error) {
    await engine.close();
    throw error;
  }
}

export function checkPostgresUrl(url: string, flag: string): void {
  if (/^postgres(ql)?:\/\//.test(url)) return;
  throw new StartError(`${flag} must be a URL like postgres://user:password@host/name.`);
}

export async function openEngine({ data, database, exclusive }: StoreOptions): Promise<Engine> {
  if (database) {
    checkPostgresUrl(database, "--database");
    const { openPostgres } = await import("./engines/postgres.ts");
    return openPostgres(database);
  }
  let unlock: (() => void) | undefined;
  try {
    mkdirSync(data, { recursive: true, mode: 0o700 });
    accessSync(data, constants.W_OK);
    if (exclusive) {
      unlock = lockFolder(
        join(data, "server.lock"),
        `An Intray server is already using ${data}. Stop it, or choose another folder with --data. ` +
          "To run several servers, use PostgreSQL.",
      );
    }
    const engine = openSqlite(databaseFile(data));
    return { ...engine, close: () => engine.close().finally(unlock) };
  } catch (error) {
    unlock?.();
    if (error instanceof StartError) throw error;
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === "EACCES" || code === "EROFS" ? "this user may not write there" : message;
    throw new StartError(
      `Cannot keep data in ${data}: ${cause}. Check its owner and permissions, or --data.`,
    );
  }
}
