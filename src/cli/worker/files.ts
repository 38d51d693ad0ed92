import { resolve } from "node:path";
import type { Config } from "../../worker/config.ts";
import { intrayHome } from "../flags.ts";

export interface ConfigFlag {
  config?: string;
}

export function configFile({ config }: ConfigFlag): string {
  return resolve(config || intrayHome("worker.json"));
}

/** Where a server on this machine keeps its data, unless it was started with a flag that says otherwise. */
export function localData(): string {
  return resolve(process.env.INTRAY_DATA || intrayHome("server"));
}

/** Adds what no agent should read: other mailboxes' credentials, and a local server's data and key. */
export function withLocalSecrets(config: Config): Config {
  const { INTRAY_KEY_FILE, INTRAY_MAILBOX_CONFIG } = process.env;
  const secrets = [intrayHome(), localData(), INTRAY_KEY_FILE, INTRAY_MAILBOX_CONFIG];
  return { ...config, hide: [...config.hide, ...secrets.flatMap((path) => (path ? resolve(path) : []))] };
}
