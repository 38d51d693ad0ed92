import { readFileSync } from "node:fs";
import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { type ParseError, parse as parseJsonc } from "jsonc-parser";
import { isObject, readText } from "../../contract/json.ts";
import { ifPresent } from "../state/state.ts";

/** The name under which an agent knows the per-task tools. */
export const toolServerName = "intray_task";

/** Inside a sandbox the model is at this made-up host, and this stands in for its API key. */
export const modelHost = "model.intray.invalid";
export const modelUrl = `http://${modelHost}`;
export const keyPlaceholder = "intray-adds-the-key";

/** One run of an agent. */
export interface Setting {
  /** Whether each change and command has to come to the worker as a permission prompt. */
  asks: boolean;
  /** Whether it is in the sandbox, where none of its user's own settings may go. */
  isConfined: boolean;
  /** Where the agent works. */
  folder: string;
  /** The task's input files, which lie outside that folder. */
  inputs: string;
  model?: string;
}

export interface Launch {
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** The session mode to insist on. */
  mode?: string;
  /** Sent with each request that opens a session. */
  sessionMeta?: Record<string, unknown>;
  /** A model to choose through the protocol, for an agent that has no other way. */
  model?: string;
  /** The repository's instruction file that the agent loads by itself when it is started this way. */
  loads?: string;
}

/** Where the model really is. None of this enters the sandbox. */
export interface Provider {
  url: string;
  key?: string;
  headers?: Record<string, string>;
  /** The agent signs its own requests, with the worker's login to a subscription. */
  usesLogin?: boolean;
}

/** What an agent needs in order to reach its model from a sandbox, where it has none of its user's settings. */
export interface ModelAccess {
  provider: Provider;
  env?: NodeJS.ProcessEnv;
  /** Files for its private home, by their paths there. */
  files?: Record<string, string>;
}

export interface Login {
  /** The arguments that make the agent's program sign in. */
  args: string[];
  /** Where in its home folder it then keeps the login. */
  file: string;
  /** The hosts at which it renews the login. */
  hosts: string[];
}

/** What is particular to one agent. What it may do is no part of this: the sandbox decides that. */
export interface Profile {
  label: string;
  /** Its program, unless the configuration has to name one. */
  command?: string;
  install?: string;
  /** Its own name for a repository's instruction file. */
  instructionFile?: string;
  launch(setting: Setting): Launch;
  /** Reads the user's settings for this agent, and the worker's environment. */
  modelAccess?(model?: string): ModelAccess;
  login?: Login;
  /** A tool call's arguments may arrive just after its permission prompt. */
  sendsDetailsLate?: true;
  /** For an agent that keeps a tool's name or a command in a place of its own. Gives the call in the usual form. */
  readCall?(call: ToolCallUpdate): ToolCallUpdate;
  /** It takes a prompt before its tools have loaded, and then goes without them. */
  loadsToolsLate?: true;
  /** For an agent that ends its turn as usual after its model failed. */
  reportsFailure?(update: SessionUpdate): boolean;
}

/** The text of one of the user's own files, if it exists. */
export function userFile(file: string): string | undefined {
  return ifPresent(() => readText(readFileSync(file), file));
}

/** An agent's settings, which may have comments in them. A missing file is an empty one. */
export function jsonSettings<Settings>(source: string, text = userFile(source)): Partial<Settings> {
  const errors: ParseError[] = [];
  const settings = parseJsonc(text?.trim() || "{}", errors, { allowTrailingComma: true });
  if (errors.length > 0 || !isObject(settings)) throw new Error(`${source} is not a valid JSON object.`);
  return settings as Partial<Settings>;
}

/** Settings that the user passes in a variable. */
export function settingsIn<Settings>(variable: string): Partial<Settings> {
  return jsonSettings(variable, process.env[variable] ?? "");
}
