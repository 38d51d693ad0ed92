import { resolve } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { defaultHost, defaultPort } from "../server/options.ts";
import type { StoreOptions } from "../store/store.ts";
import { intrayHome } from "../worker/home.ts";

export const defaultUrl = `http://${defaultHost}:${defaultPort}`;

/** A flag that a variable can set too: `--log-level` is also INTRAY_LOG_LEVEL. */
export function setting(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`INTRAY_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

/** The parser of a flag that can be repeated. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** The same, for values without commas in them, so that one variable can hold several. */
export function listed(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)];
}

export function wholeNumber(typed: string): number {
  if (/^\s*\d+\s*$/.test(typed)) return Number(typed);
  throw new InvalidArgumentError("It must be a whole number.");
}

export function addStoreFlags(command: Command): Command {
  return command
    .addOption(setting("--data <dir>", "the folder for the database and its key (default: ~/.intray/server)"))
    .addOption(setting("--database <url>", "use PostgreSQL instead of the embedded database"))
    .addOption(setting("--key-file <file>", "the encryption key, if it is kept outside the data folder"));
}

/** Where the data is, by the flags of `addStoreFlags`. The key has no flag, since other users can see those. */
export function storeOptions(command: Command): StoreOptions {
  const { data, database, keyFile } = command.optsWithGlobals();
  return { data: resolve(data || intrayHome("server")), database, keyFile, key: process.env.INTRAY_KEY };
}

export function credentialFlag(): Option {
  return new Option("--config <file>", "the mailbox's credential file").env("INTRAY_MAILBOX_CONFIG");
}

export type Declarations = Record<string, (command: Command) => unknown>;

/** Declaring every command takes a tenth of a short run's time, so only those named in the arguments are declared. */
export function addCommands(parent: Command, declarations: Declarations): Command {
  const all = Object.entries(declarations);
  const named = all.filter(([name]) => process.argv.includes(name, 2));
  for (const [name, declare] of named.length > 0 ? named : all) declare(parent.command(name));
  return parent;
}

type Action = (...args: unknown[]) => Promise<void>;

/** Makes commander actions of a module's functions. The module loads only when one of them runs. */
export function actionsOf<Module>(load: () => Promise<Module>): (name: keyof Module) => Action {
  return (name) =>
    async (...args) =>
      ((await load())[name] as Action)(...args);
}
