import { existsSync, statfsSync } from "node:fs";
import { MiB } from "../../contract/limits.ts";
import { listAccounts } from "../../services/accounts/accounts.ts";
import { namingAnOperator } from "../../services/accounts/operator.ts";
import { faultInFile, findDamagedRows } from "../../store/encryption/inspection.ts";
import { findKey } from "../../store/encryption/keys.ts";
import { copiesBeforeUpgrades } from "../../store/location.ts";
import { readMeta } from "../../store/meta.ts";
import { schemaVersion } from "../../store/schema/version.ts";
import { openStore, type Store, type StoreOptions, versionOfData } from "../../store/store.ts";
import { type Finding, ok, problem, warning } from "../../worker/finding.ts";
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
  let url: string | undefined;
  try {
    const origin = findKey(options)?.origin ?? "";
    yield ok(`The database opens, with the key in ${origin}.`);
    if (existsSync(origin)) yield* checkPrivate(origin);
    if (!options.database) yield* checkFolder(options.data);
    yield* checkRows(store, options);
    yield* checkOperator(store);
    url = await readMeta(store, "url");
  } finally {
    await store.close();
  }
  if (url) yield* checkServer(url);
  else yield warning("No server has run on it yet. Start one with `intray serve`.");
}

function* checkFolder(data: string): Generator<Finding> {
  const { bavail, bsize } = statfsSync(data);
  if (bavail * bsize < littleSpace) yield warning(`Only ${byteSize(bavail * bsize)} is free on its disk.`);
  for (const copy of copiesBeforeUpgrades(data)) {
    yield warning(`${copy} is from before an upgrade. Delete it once you are sure that all is well.`);
  }
}

async function* checkRows(store: Store, options: StoreOptions): AsyncGenerator<Finding> {
  const fault = await faultInFile(store);
  if (fault)
    yield problem(mistake(`The database file is damaged: ${fault}. Check the disk, and restore a backup.`));
  const damaged = await findDamagedRows(options, store.vault);
  if (damaged.length === 0) return yield ok("Every encrypted row opens.");
  yield* damaged.map(problem);
  yield warning(
    "Intray keeps a damaged row as it is, and goes on without it. Check the disk. To read what the row held, " +
      "restore a backup from before the damage into another folder, with `intray admin restore`. " +
      "The owner of a damaged task can then remove it with delete_task.",
  );
}

async function* checkOperator(store: Store): AsyncGenerator<Finding> {
  const accounts = await listAccounts(store);
  if (accounts.length > 0 && !accounts.some(({ operator }) => operator)) {
    yield warning(
      `No account is the operator, so nobody can invite people. Name one with ${namingAnOperator}.`,
    );
  }
}
