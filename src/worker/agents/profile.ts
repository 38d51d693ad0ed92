import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { readJson } from "../../contract/json.ts";
import type { Sandbox } from "../config/choices.ts";

/** The bounds of one run. */
export interface Confinement {
  sandbox: Sandbox;
  /** Where the agent works. */
  folder: string;
  /** The task's input files, which lie outside that folder. */
  inputs: string;
  /** The files and folders that it must not read or write. */
  hidden: string[];
}

export interface Setting extends Confinement {
  /** The configured workspace, which differs from `folder` in a worktree. */
  workspace: string;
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
}

/** What is particular to one agent. */
export interface Profile {
  label: string;
  /** Its program, unless the configuration has to name one. */
  command?: string;
  install?: string;
  launch(setting: Setting): Launch;
  /** What the worker cannot keep from this agent, in words for its owner; undefined if nothing. */
  exposure(sandbox: Sandbox): string | undefined;
  /** It does all that its sandbox allows unasked, so every prompt is for something more. */
  hasSandbox?: true;
  /** A tool call's arguments may arrive just after its permission prompt. */
  sendsDetailsLate?: true;
  /** It takes a prompt before its tools have loaded, and then goes without them. */
  loadsToolsLate?: true;
  /** For an agent that ends its turn as usual after its model failed. */
  reportsFailure?(update: SessionUpdate): boolean;
}

/** The name under which an agent knows the per-task tools. */
export const toolServerName = "intray_task";

/** Settings that the user passes in a variable that a profile needs too. The profile's own go on top. */
export function settingsIn(variable: string): Record<string, object> {
  return readJson(Buffer.from(process.env[variable] || "{}"), variable) as Record<string, object>;
}
