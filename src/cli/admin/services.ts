import type { Command } from "commander";
import { createLog } from "../../server/log.ts";
import { Runtime } from "../../services/runtime.ts";
import type { Services } from "../../services/services.ts";
import { type StoreOptions, secretFiles, versionOfData } from "../../store/store.ts";
import { hideFromAgents } from "../../worker/local-secrets.ts";
import { defaultUrl, storeOptions } from "../flags.ts";
import { currentData } from "../moved-data.ts";
import { mistake } from "../terminal/failure.ts";

/** Where the flags say that the data is. A mistyped place is an error rather than a new, empty server. */
export async function existingData(command: Command): Promise<StoreOptions> {
  const options = currentData(command);
  if (await versionOfData(options)) return options;
  const place = options.database ? "that database" : options.data;
  throw mistake(`There is no Intray data in ${place}. Give the --data or --database that serve uses.`);
}

/** Follows every `admin` command, since several make a database or a key. */
export function hideData(admin: Command): void {
  hideFromAgents(secretFiles(storeOptions(admin)));
}

/** Opens the data that `admin` names, whether or not a server is using it. */
export async function withServices<Result>(
  command: Command,
  work: (services: Services) => Promise<Result>,
  { create = false } = {},
): Promise<Result> {
  const data = create ? currentData(command) : await existingData(command);
  const runtime = await Runtime.open({ ...data, log: createLog("warn") });
  runtime.url ||= defaultUrl;
  return work(runtime).finally(() => runtime.close());
}
