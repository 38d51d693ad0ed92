import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import type { StoreOptions } from "../store/store.ts";
import { storeOptions } from "./flags.ts";
import { mistake } from "./terminal/failure.ts";
import { tell } from "./terminal/output.ts";
import { safeLine } from "./terminal/text.ts";

function noteIn(data: string): string {
  return join(data, "copied-to-postgresql.txt");
}

export function noteMove({ data, database }: StoreOptions): void {
  if (!database) writeFileSync(noteIn(data), "Delete this file to use this folder's database again.\n");
}

/** What to say of a folder that `admin copy` has left behind, where finished tasks would run again. */
export function staleness({ data, database }: StoreOptions): string | undefined {
  if (database || !existsSync(noteIn(data))) return undefined;
  return `The data in ${data} was copied to PostgreSQL, and may be out of date. Add --database, or to go back to this folder delete ${noteIn(data)}.`;
}

/** Where the flags say that the data is. A forgotten --database must not fall back on the old copy. */
export function currentData(command: Command): StoreOptions {
  const options = storeOptions(command);
  const stale = staleness(options);
  if (stale && !command.optsWithGlobals().data) throw mistake(stale);
  if (stale) tell(stale);
  return { ...options, notify: (message) => tell(safeLine(message)) };
}
