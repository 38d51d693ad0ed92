import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import { z } from "zod";
import { type Credential, toCredential } from "../../client/credential.ts";
import { IntrayError } from "../../contract/errors.ts";
import * as field from "../../contract/fields.ts";
import { isObject, readJson } from "../../contract/json.ts";
import { KiB, limits, SECOND } from "../../contract/limits.ts";
import { isLoopback } from "../../contract/loopback.ts";
import { parse } from "../../contract/parse.ts";
import { serverSecrets } from "../local-secrets.ts";
import { isInside, realPath } from "../system/paths.ts";
import { agentNames, type SandboxMode, sandboxModes } from "./choices.ts";

const path = z.string().trim().min(1);
const word = z.string().trim().toLowerCase();
const peers = z.array(field.id).max(100);
const host = word
  .regex(
    /^((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(:[1-9]\d{0,4})?$/,
    "must be a host such as example.com, *.example.com or localhost:5432, with no scheme or path",
  )
  .refine((name) => !isLoopback(name), "must name a port of this machine, as in localhost:5432");
const variable = z
  .string()
  .trim()
  .regex(/^[A-Za-z_]\w*$/, "must be the name of an environment variable");

const command = field.bytes(4 * KiB, z.string().trim());
const amount = z.number().positive().optional();
const budget = z.strictObject({
  usdPerTask: amount,
  usdPerDay: amount,
  tokensPerTask: amount,
  tokensPerDay: amount,
});

const mode = word.pipe(z.enum(sandboxModes));

/** What a project leaves out, it has from the top of the file. */
const project = z.strictObject({
  workspace: path,
  sandbox: mode.optional(),
  allowHosts: z.array(host).optional(),
  setup: z.string().trim().optional(),
  check: command.optional(),
  mergeCommand: command.optional(),
  instructions: field.bytes(limits.requestBytes).optional(),
  /** Without this, only the owner's own mailboxes may use the project. */
  allowedPeers: peers.optional(),
});

const workerFile = z.strictObject({
  ...project.shape,
  mailboxConfig: path,
  agent: word.pipe(z.enum(agentNames)),
  allowedPeers: peers.min(1),
  projects: z.record(field.label, project).default({}),
  model: z.string().trim().optional(),
  allowHosts: z.array(host).default([]),
  allowRead: z.array(path).default([]),
  passEnv: z.array(variable).default([]),
  budget: budget.default({}),
  timeoutSeconds: z
    .number()
    .positive()
    .max(limits.longestDeadline / SECOND)
    .default(1800),
  leaseSeconds: field.leaseSeconds.default(60),
  concurrency: z.int().min(1).max(64).default(1),
  stateDir: path.optional(),
  executable: path.optional(),
  args: z.array(z.string()).optional(),
  delegateTo: peers.default([]),
  worktrees: z.boolean().optional(),
  hide: z.array(path).default([]),
  pollSeconds: z.number().optional(),
});

/** The configuration as people write it. */
export type WorkerFile = z.input<typeof workerFile>;

/** The configuration with its defaults filled in and its paths made absolute. */
export interface Config extends z.output<typeof workerFile> {
  file: string;
  stateDir: string;
  sandbox: SandboxMode;
}

export function readConfig(file: string): Config {
  return toConfig(readSettings(file), file);
}

/** Checks settings as if they had been read from `file`. */
export function toConfig(written: unknown, file: string): Config {
  const settings = validate(workerFile, written, file);
  const locate = (given: string): string =>
    resolve(
      dirname(file),
      given.replace(/^~(?=\/|$)/, () => homedir()),
    );
  const { agent, executable } = settings;
  if (!executable && (agent === "command" || agent === "acp")) {
    throw mistake(file, `executable is required when agent is "${agent}". Name the program to run.`);
  }
  const projects = Object.entries(settings.projects);
  for (const [name, { allowedPeers = [] }] of projects) {
    const unknown = allowedPeers.find((id) => !settings.allowedPeers.includes(id));
    if (unknown)
      throw mistake(
        file,
        `the project ${name} lists ${unknown}, which must be in the worker's allowedPeers too.`,
      );
  }
  if (
    agent === "command" &&
    [settings, ...Object.values(settings.projects)].some(({ sandbox }) => sandbox === "ask")
  ) {
    throw mistake(
      file,
      'a plain command cannot ask before it acts, so sandbox cannot be "ask". Choose "auto", ' +
        '"workspace-write" or "read-only", or remove sandbox to run it unconfined.',
    );
  }
  return {
    ...settings,
    sandbox: settings.sandbox ?? (agent === "command" ? "none" : "read-only"),
    file: resolve(file),
    mailboxConfig: locate(settings.mailboxConfig),
    workspace: realPath(locate(settings.workspace)),
    projects: Object.fromEntries(
      projects.map(([name, own]) => [name, { ...own, workspace: realPath(locate(own.workspace)) }]),
    ),
    stateDir: realPath(locate(settings.stateDir ?? `${basename(file, ".json")}-state`)),
    // A bare name is looked up on PATH, as a shell would. Links stay, since a program may go by its name.
    executable: executable?.includes("/") ? locate(executable) : executable,
    hide: settings.hide.map(locate),
    allowRead: settings.allowRead.map(locate),
  };
}

/** The whole configuration for each of the worker's projects, by name. That of the top-level workspace has no name. */
export function configsOf(config: Config): Map<string | undefined, Config> {
  const named = Object.entries(config.projects).map(
    ([name, { allowedPeers, ...own }]) => [name, { ...config, ...own }] as const,
  );
  return new Map<string | undefined, Config>([[undefined, config], ...named]);
}

export function readCredential({ mailboxConfig }: Pick<Config, "mailboxConfig">): Credential {
  return toCredential(readSettings(mailboxConfig), mailboxConfig);
}

export function checkWorkspace({ file, workspace }: Config): void {
  if (!statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    throw mistake(file, `the workspace ${workspace} is not a folder. Create it, or name another.`);
  }
}

/** Hiding these files is not enough, since an agent could move the folder that holds them and make its own. */
export function checkOwnFilesAreElsewhere({ file, workspace, mailboxConfig, stateDir }: Config): void {
  const own = [file, mailboxConfig, stateDir, ...serverSecrets()].find((path) =>
    isInside(workspace, realPath(path)),
  );
  if (own) {
    throw mistake(file, `${own} is inside the workspace, where the agent could replace it. Move it out.`);
  }
}

export function mistake(file: string, problem: string): IntrayError {
  return new IntrayError("invalid_argument", `${file}: ${problem}`);
}

export function readSettings(file: string): unknown {
  if (statSync(file, { throwIfNoEntry: false })?.isFile()) return readJson(readFileSync(file), file);
  throw mistake(file, "there is no such file. Check the path, or run `intray worker setup`.");
}

function validate<Schema extends z.ZodType>(schema: Schema, value: unknown, file: string): z.output<Schema> {
  if (!isObject(value)) throw mistake(file, "it must hold one JSON object.");
  try {
    return parse(schema, value);
  } catch (error) {
    throw mistake(file, (error as Error).message);
  }
}
