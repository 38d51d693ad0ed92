import { existsSync, mkdirSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { confirm, select, text } from "@clack/prompts";
import { createClient } from "../../client/index.ts";
import { isLoopback } from "../../contract/loopback.ts";
import { replaceFile } from "../../disk.ts";
import { loginFor } from "../../worker/agents/private-home.ts";
import { profiles } from "../../worker/agents/profiles.ts";
import { isInstalled } from "../../worker/agents/program.ts";
import { isCommitted } from "../../worker/checkout/workspace.ts";
import { type AgentName, agentNames, type SandboxMode } from "../../worker/config/choices.ts";
import {
  type Config,
  configsOf,
  readConfig,
  readCredential,
  readSettings,
  toConfig,
  type WorkerFile,
} from "../../worker/config/config.ts";
import { stopWorker } from "../../worker/manage/background.ts";
import { workerStatus } from "../../worker/manage/status.ts";
import { runTrial } from "../../worker/manage/trial.ts";
import { checkRunnable } from "../../worker/readiness.ts";
import { connectInBrowser } from "../connect/device-code.ts";
import { prepareCredentialFile, saveCredential, serverUrl } from "../credential.ts";
import { defaultUrl } from "../flags.ts";
import { stopSignal } from "../signals.ts";
import { mistake } from "../terminal/failure.ts";
import { show, tell, toJson } from "../terminal/output.ts";
import { answerTo } from "../terminal/questions.ts";
import { indent, lines, safe, safeLine } from "../terminal/text.ts";
import { type ConfigFlag, configFile } from "./files.ts";
import { signIn } from "./login.ts";
import { describe, launch } from "./manage.ts";
import { canAsk, chooseRequester, type RequesterFlags, terminal } from "./requester.ts";

interface SetupFlags extends ConfigFlag, RequesterFlags {
  agent?: AgentName;
  executable?: string;
  arg?: string[];
  model?: string;
  workspace?: string;
  sandbox?: SandboxMode;
  allowHost?: string[];
  setup?: string;
  check?: string;
  url?: string;
  mailboxConfig?: string;
  hide?: string[];
  acceptRisk?: boolean;
  trial: boolean;
  force?: boolean;
}

type Settings = Omit<WorkerFile, "allowedPeers"> & Partial<WorkerFile>;

/** Stands in for the requester, who is chosen last: all else is checked before anything is connected or paired. */
const anyPeer = ["0".repeat(32)];

export async function setUp(flags: SetupFlags): Promise<void> {
  const file = configFile(flags);
  const earlier = existsSync(file) && !flags.force ? (readSettings(file) as WorkerFile) : undefined;
  const settings = await chooseSettings(flags, file, earlier);
  const draft = toConfig({ allowedPeers: anyPeer, ...settings }, file);
  for (const project of configsOf(draft).values()) await checkRunnable(project);
  const connects = !flags.mailboxConfig && !existsSync(draft.mailboxConfig);
  const url = connects ? await chooseServer(flags) : readCredential(draft).url;
  const hadNoSandbox =
    earlier && (earlier.sandbox === "none" || (earlier.agent === "command" && !earlier.sandbox));
  if (draft.sandbox === "none" && !hadNoSandbox && !flags.acceptRisk) await getConsent(url);
  const login = loginFor(draft);
  if (login && !existsSync(login.saved) && canAsk) signIn(draft);
  if (connects) await connect(draft, url);

  const keepsPeers = earlier && !flags.requester && !flags.invitation;
  const requester = keepsPeers
    ? undefined
    : await chooseRequester(createClient(readCredential(draft)), flags);
  const written = {
    ...settings,
    allowedPeers: added(earlier?.allowedPeers, requester && [requester.id]),
    hide: added(settings.hide, requester?.file ? [requester.file] : []),
  };
  const config = toConfig(written, file);

  await stopWorker(config);
  const first_task = flags.trial ? await tryOut(config) : undefined;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, `${toJson(written)}\n`);
  await launch(readConfig(file));
  show({ config: file, requester_id: requester?.id, first_task, ...workerStatus(config) }, (status) =>
    lines(
      describe(status),
      `\n${requester ? `It takes tasks from ${safeLine(requester.label)}. ` : ""}Its settings are in ${file}.`,
    ),
  );
}

/** Undefined if the list is empty, so that the file leaves it out. */
function added(list: string[] = [], more: string[] = []): string[] | undefined {
  const all = [...new Set([...list, ...more])];
  return all.length > 0 ? all : undefined;
}

/** Flags come first, then what the worker has had so far, and then the answers to questions. */
async function chooseSettings(flags: SetupFlags, file: string, earlier?: WorkerFile): Promise<Settings> {
  const agent = flags.agent ?? earlier?.agent ?? (await chooseAgent());
  const sameAgent = agent === earlier?.agent ? earlier : undefined;
  const ask = (message: string, initialValue?: string): Promise<string> | undefined =>
    canAsk ? answerTo(text({ message, initialValue, ...terminal })) : undefined;
  const fromHere = (path: string): string => (path.startsWith("~") ? path : resolve(path));
  const needsProgram = !sameAgent && !profiles[agent as AgentName].command;
  const program = flags.executable ?? (needsProgram ? await ask("Its program") : undefined);
  const folder =
    flags.workspace ??
    (earlier ? undefined : ((await ask("The folder that it works in", process.cwd())) ?? "."));
  const ownCredential = join(dirname(file), `${basename(file, ".json")}-mailbox.json`);
  const settings = {
    ...earlier,
    mailboxConfig: flags.mailboxConfig
      ? fromHere(flags.mailboxConfig)
      : (earlier?.mailboxConfig ?? ownCredential),
    agent,
    executable: program?.includes("/") ? fromHere(program) : (program ?? sameAgent?.executable),
    args: flags.arg ?? sameAgent?.args,
    model: flags.model ?? sameAgent?.model,
    workspace: folder === undefined ? (earlier?.workspace as string) : fromHere(folder),
    sandbox: flags.sandbox ?? earlier?.sandbox,
    allowHosts: added(earlier?.allowHosts, flags.allowHost),
    setup: flags.setup ?? earlier?.setup,
    check: flags.check ?? earlier?.check,
    hide: added(earlier?.hide, flags.hide?.map(fromHere)),
  };
  if (!canAsk || flags.sandbox || agent === "command") return settings;

  const { workspace } = toConfig({ allowedPeers: anyPeer, ...settings }, file);
  const canClone = settings.worktrees !== false && (await isCommitted(workspace));
  settings.sandbox = await chooseSandbox(canClone, earlier?.sandbox);
  if (canClone && settings.sandbox !== "read-only" && !settings.setup) {
    const guess = existsSync(join(workspace, "package-lock.json")) ? "npm ci" : "";
    settings.setup =
      (await ask("The command that installs its dependencies, if it has any", guess))?.trim() || undefined;
  }
  return settings;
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

function chooseSandbox(canClone: boolean, current?: string): Promise<string> {
  const options = [
    {
      value: "auto",
      label: "Edit, test and commit in a sandbox, and ask me before anything leaves it",
      disabled: !canClone,
      hint: canClone ? undefined : "needs a git repository with a commit",
    },
    { value: "read-only", label: "Read the workspace" },
    { value: "workspace-write", label: "Change files and run commands in a sandbox, which nothing leaves" },
    { value: "ask", label: "Ask me before each change or command" },
    { value: "none", label: "Anything, with no sandbox", hint: "only inside a container or a VM" },
  ];
  const initialValue = current ?? (canClone ? "auto" : "read-only");
  return answerTo(select({ message: "What may it do?", options, initialValue, ...terminal }));
}

async function chooseServer({ url }: SetupFlags): Promise<string> {
  if (url || !canAsk) return serverUrl(url ?? defaultUrl);
  return serverUrl(
    await answerTo(text({ message: "The server's address", initialValue: defaultUrl, ...terminal })),
  );
}

async function getConsent(url: string): Promise<void> {
  const serverData = isLoopback(new URL(url).hostname) ? " and the server's data folder" : "";
  const risk =
    "With no sandbox, it runs with all your rights, on text that peers write. It could read the worker's " +
    `credential${serverData}.`;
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
