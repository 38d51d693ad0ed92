import { existsSync, statfsSync } from "node:fs";
import { MiB } from "../../contract/limits.ts";
import { findKey } from "../../store/keys.ts";
import { readMeta } from "../../store/meta.ts";
import { schemaVersion } from "../../store/schema/version.ts";
import { openStore, type StoreOptions, versionOfData } from "../../store/store.ts";
import { type Finding, ok, warning } from "../../worker/finding.ts";
import { staleness } from "../moved-data.ts";
import { mistake } from "../terminal/failure.ts";
import { byteSize } from "../terminal/text.ts";
import { checkPrivate } from "./private-file.ts";
import { checkServer } from "./remote.ts";

const littleSpace = 500 * MiB;

/** Checks that a server could start on this data, then the server that last did. */
export async function* checkData(options: StoreOptions): AsyncGenerator<Finding> {
  const stale = staleness(options);
  if (stale) return yield warning(stale);
  const version = await versionOfData(options);
  if (version === undefined)
    throw mistake("There is no Intray data here. Check the path, or run `intray serve`.");
  // Opening it would upgrade it, which is not for a check to do.
  if (version < schemaVersion)
    return yield warning("An earlier version wrote this. `intray serve` upgrades it.");

  const store = await openStore(options);
  const url = await readMeta(store, "url").finally(() => store.close());
  const origin = findKey(options)?.origin ?? "";
  yield ok(`The database opens, with the key in ${origin}.`);
  if (existsSync(origin)) yield* checkPrivate(origin);
  if (!options.database) {
    const { bavail, bsize } = statfsSync(options.data);
    if (bavail * bsize < littleSpace) yield warning(`Only ${byteSize(bavail * bsize)} is free on its disk.`);
  }
  if (url) yield* checkServer(url);
  else yield warning("No server has run on it yet. Start one with `intray serve`.");
}
