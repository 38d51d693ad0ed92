import { existsSync } from "node:fs";
import type { Command } from "commander";
import { createLog } from "../../server/log.ts";
import { Services } from "../../services/services.ts";
import { readMeta } from "../../store/meta.ts";
import { databaseFile, openStore } from "../../store/store.ts";
import { defaultUrl, storeOptions } from "../flags.ts";
import { mistake } from "../terminal/failure.ts";

/**
 * Opens the data that `admin` names, whether or not a server is using it. A mistyped folder is an error
 * rather than a new, empty server, unless the command may `create` one.
 */
export async function withServices<Result>(
  command: Command,
  work: (services: Services) => Promise<Result>,
  { create = false } = {},
): Promise<Result> {
  const options = storeOptions(command);
  if (!create && !options.database && !existsSync(databaseFile(options.data))) {
    throw mistake(
      `There is no Intray data in ${options.data}. Give the --data or --database that serve uses.`,
    );
  }
  const store = await openStore(options);
  const url = (await readMeta(store, "url")) ?? defaultUrl;
  const services = new Services(store, { url, log: createLog("warn") });
  try {
    return await work(services);
  } finally {
    await services.close();
  }
}
