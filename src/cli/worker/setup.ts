import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { confirm, select, text } from "@clack/prompts";
import { createClient } from "../../client/index.ts";
import { isLoopback } from "../../contract/loopback.ts";
import { profiles } from "../../worker/agents/profiles.ts";
import { isInstalled } from "../../worker/agents/program.ts";
import { type AgentName, agentNames, type Sandbox } from "../../worker/config/choices.ts";
import {
  type Config,
  readConfig,
  readCredential,
  toConfig,
  type WorkerFile,
} from "../../worker/config/config.ts";
import { stopWorker } from "../../worker/manage/background.ts";
import { workerStatus } from "../../worker/manage/status.ts";
import { runTrial } from "../../worker/manage/trial.ts";
import { checkRunnable } from "../../worker/worker.ts";

import { connectInBrowser } from "../connect/device-code.ts";
import { prepareCredentialFile, saveCredential, serverUrl } from "../credential.ts";
import { defaultUrl } from "../flags.ts";
import { stopSignal } from "../signals.ts";
import { mistake } from "../terminal/failure.ts";
import { show, tell, toJson } from "../terminal/output.ts";
import { answerTo } from "../terminal/questions.ts";
import { indent, lines, safe, safeLine } from "../terminal/text.ts";
import { type ConfigFlag, configFile } from "./files.ts";
import { describe, launch } from "./manage.ts";
import { canAsk, chooseRequester, type RequesterFlags, terminal } from "./requester.ts";

interface SetupFlags extends ConfigFlag, RequesterFlags {
  agent?: AgentName;
  executable?: string;
  arg?: string[];
  model?: string;
  workspace?: string;
  sandbox?: Sandbox;
  url?: string;
  mailboxConfig?: string;
  hide?: string[];
  acceptRisk?: boolean;
  trial: boolean;
  force?: boolean;
}

export async function setUp(flags: SetupFlags): Promise<void> {
  const file = configFile(flags);
  if (existsSync(file) && !flags.force) {
    throw mistake(`${file} already exists. Edit it, name another with --config, or replace it with --force.`);
  }
  const settings = await chooseSettings(flags, file);
  // The requester is chosen last, and all else is checked before anything is connected or paired.
  const draft = toConfig({ ...settings, allowedPeers: ["0".repeat(32)] }, file);
  await checkRunnable(draft);
  const connects = !flags.mailboxConfig && !existsSync(draft.mailboxConfig);
  const url = connects ? await chooseServer(flags) : readCredential(draft).url;
  if (!flags.acceptRisk) await getConsent(draft, url);
  if (connects) await connect(draft, url);

  const requester = await chooseRequester(createClient(readCredential(draft)), flags);
  const hide = [...draft.hide, ...(requester.file ? [requester.file] : [])];
  const written = { ...settings, allowedPeers: [requester.id], hide: hide.length > 0 ? hide : undefined };
  const config = toConfig(written, file);

  await stopWorker(config);
  const first_task = flags.trial ? await tryOut(config) : undefined;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, `${toJson(written)}\n`);
  await launch(readConfig(file));
  show({ config: file, requester_id: requester.id, first_task, ...workerStatus(config) }, (status) =>
    lines(
      describe(status),
      `\nIt takes tasks from ${safeLine(requester.label)}. Its settings are in ${file}.`,
    ),
  );
}

async function chooseSettings(flags: SetupFlags, file: string): Promise<Omit<WorkerFile, "allowedPeers">> {
  const agent = flags.agent ?? (await chooseAgent());
  const ask = (message: string, initialValue?: string): Promise<string> | undefined =>
    canAsk ? answerTo(text({ message, initialValue, ...terminal })) : undefined;
  const executable = flags.executable ?? (profiles[agent].command ? undefined : await ask("Its program"));
  const workspace = flags.workspace ?? (await ask("The folder that it works in", process.cwd())) ?? ".";
  const fromHere = (path: string): string => (path.startsWith("~") ? path : resolve(path));
  const ownCredential = join(dirname(file), `${basename(file, ".json")}-mailbox.json`);
  return {
    mailboxConfig: fromHere(flags.mailboxConfig ?? ownCredential),
    agent,
    executable: executable?.includes("/") ? fromHere(executable) : executable,
    args: flags.arg,
    model: flags.model,
    workspace: fromHere(workspace),
    sandbox: flags.sandbox ?? (canAsk && agent !== "command" ? await chooseSandbox() : undefined),
    hide: flags.hide?.map(fromHere),
  };
}

async function chooseAgent(): Promise<AgentName> {
  const installed = agentNames.filter(isInstalled);
  if (!canAsk) {
    if (installed.length === 1) return installed[0] as AgentName;
    const found = installed.length > 0 ? `Found ${installed.join(" and ")}` : "Found no coding agent on PATH";
    throw mistake(`${found}. Choose one with --agent: ${agentNames.join(", ")}.`);
  }
  const options = agentNames.map((value) => {
    const { label, install } = profiles[value];
    const disabled = install !== undefined && !installed.includes(value);
    return { value, label, disabled, hint: disabled ? install : undefined };
  });
  return answerTo(select({ message: "Which agent?", options, ...terminal }));
}

function chooseSandbox(): Promise<Sandbox> {
  const options: { value: Sandbox; label: string }[] = [
    { value: "read-only", label: "Read the workspace" },
    { value: "workspace-write", label: "Change files in the workspace" },
    { value: "ask", label: "Ask me before each change or command" },
  ];
  return answerTo(select({ message: "What may it do?", options, ...terminal }));
}

async function chooseServer({ url }: SetupFlags): Promise<string> {
  if (url || !canAsk) return serverUrl(url ?? defaultUrl);
  return serverUrl(
    await answerTo(text({ message: "The server's address", initialValue: defaultUrl, ...terminal })),
  );
}

async function getConsent({ agent, sandbox }: Config, url: string): Promise<void> {
  const exposure = profiles[agent].exposure(sandbox);
  if (!exposure) return;
  const serverData = isLoopback(new URL(url).hostname) ? " and the server's data folder" : "";
  const risk = `${exposure} It could read the worker's credential${serverData}.`;
  if (!canAsk) throw mistake(`${risk} To go on all the same, add --accept-risk.`);
  tell(risk);
  const accepted = await answerTo(
    confirm({ message: "Go on all the same?", initialValue: false, ...terminal }),
  );
  if (!accepted) throw mistake("Nothing was set up.");
}

async function connect({ agent, mailboxConfig }: Config, url: string): Promise<void> {
  prepareCredentialFile(mailboxConfig);
  saveCredential(mailboxConfig, await connectInBrowser({ url, name: `${agent} worker on ${hostname()}` }));
}

async function tryOut(config: Config): Promise<{ task_id: string; result?: string }> {
  tell("Trying the agent on a first task...");
  const { task_id, status, result, note } = await runTrial(config, stopSignal());
  if (status !== "completed") {
    throw mistake(
      `The first task did not complete, so the worker was not started. Check that the agent works by ` +
        `itself and is signed in, then run setup again.\n\n${note}`,
    );
  }
  tell(indent(safe(result ?? "")));
  return { task_id, result };
}
