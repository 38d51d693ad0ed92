import { accessSync, constants, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { StartError } from "../contract/errors.ts";
import type { KeySource } from "./encryption/keys.ts";
import type { Engine, Purpose } from "./engines/engine.ts";
import { lockFolder, openSqlite } from "./engines/sqlite.ts";
import { schemaVersion } from "./schema/version.ts";

export interface StoreOptions extends KeySource {
  /** A PostgreSQL URL. Without one, the database is a SQLite file in `data`. */
  database?: string;
  /** Refuse to share a SQLite folder with a server: notices of commits do not cross processes there. */
  exclusive?: boolean;
  /** Hears what the operator should know, such as that the data was upgraded or that a row is damaged. */
  notify?(message: string): void;
}

/** Another process holds the data folder's lock. */
export class FolderInUse extends StartError {
  constructor(data: string) {
    super(
      `An Intray server is already using ${data}. Stop it, or choose another folder with --data. ` +
        "To run several servers, use PostgreSQL.",
    );
  }
}

export function databaseFile(data: string): string {
  return join(data, "intray.db");
}

export function copyBeforeUpgrade(data: string, version: number): string {
  return `${databaseFile(data)}.schema-${version}`;
}

/** The copies that upgrades have left in the folder. */
export function copiesBeforeUpgrades(data: string): string[] {
  const possible = Array.from({ length: schemaVersion - 1 }, (_, index) =>
    copyBeforeUpgrade(data, index + 1),
  );
  return possible.filter((file) => existsSync(file));
}

export function checkPostgresUrl(url: string, flag: string): void {
  if (/^postgres(ql)?:\/\//.test(url)) return;
  throw new StartError(`${flag} must be a URL like postgres://user:password@host/name.`);
}

/** Connects to the database that the options name, without looking at what it holds. */
export async function openEngine(
  { data, database, exclusive }: StoreOptions,
  purpose: Purpose = "requests",
): Promise<Engine> {
  if (database) {
    checkPostgresUrl(database, "--database");
    const { openPostgres } = await import("./engines/postgres.ts");
    return openPostgres(database, purpose);
  }
  let unlock: (() => void) | undefined;
  try {
    mkdirSync(data, { recursive: true, mode: 0o700 });
    accessSync(data, constants.W_OK);
    if (exclusive) {
      unlock = lockFolder(join(data, "server.lock"));
      if (!unlock) throw new FolderInUse(data);
    }
    const engine = openSqlite(databaseFile(data), purpose);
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
