import { createClient, type Mailbox } from "../client/index.ts";
import { SECOND } from "../contract/limits.ts";
import { checkLogin } from "./agents/private-home.ts";
import { profiles } from "./agents/profiles.ts";
import { checkInterpreter, findExecutable } from "./agents/program.ts";
import { usesCheckouts } from "./checkout/workspace.ts";
import { opensByApproval } from "./config/choices.ts";
import { type Config, checkWorkspace, configsOf, readConfig, readCredential } from "./config/config.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";
import { type WorkerStatus, workerStatus } from "./manage/status.ts";
import { checkPlatform } from "./readiness.ts";
import { Sandbox } from "./sandbox/sandbox.ts";
import { searchPath } from "./system/environment.ts";

/** Checks a worker's configuration, agent, credential, peers and state. It changes nothing and never throws. */
export async function checkWorker(file: string): Promise<Finding[]> {
  let config: Config;
  try {
    checkPlatform();
    config = readConfig(file);
  } catch (error) {
    return [problem(error)];
  }
  const folders = [...configsOf(config).values()].map(checkFolder);
  const checks = [...folders, checkAgent(config), checkMailbox(config), checkState(config)];
  const findings = await Promise.all(checks.map((check) => check.catch((error) => [problem(error)])));
  return [ok(`${config.file} is valid.`), ...findings.flat()];
}

async function checkFolder(config: Config): Promise<Finding[]> {
  const { workspace, sandbox, concurrency, worktrees } = config;
  checkWorkspace(config);
  if (await usesCheckouts(config)) return [ok(`Each task gets a clone of ${workspace}.`)];
  const found = ok(`The workspace is ${workspace}.`);
  if (concurrency === 1 || sandbox === "read-only" || worktrees === false) return [found];
  return [
    found,
    warning("Several tasks may write to the workspace at once. Commit it to git, or set concurrency to 1."),
  ];
}

async function checkAgent(config: Config): Promise<Finding[]> {
  const executable = findExecutable(config);
  checkInterpreter(config, executable);
  const sandbox = new Sandbox(config, executable, { ...process.env, PATH: searchPath() });
  await sandbox.check();
  // Only the known agents are sure to do nothing else when they are asked for their version.
  const failure = profiles[config.agent].command && (await sandbox.probe(executable, ["--version"]));
  if (failure)
    throw new Error(
      `${executable} does not start. Check that it has the Node version that it needs. It said: ${failure}`,
    );
  checkLogin(config);
  return [
    ok(`The agent is ${executable}.`),
    sandbox.confines
      ? ok(`Its sandbox starts, in the mode ${config.sandbox}.`)
      : warning(
          "It has no sandbox, and runs with all your rights. Set sandbox, unless this is a container or a VM.",
        ),
  ];
}

async function checkMailbox(config: Config): Promise<Finding[]> {
  const credential = readCredential(config);
  const client = createClient({ ...credential, retries: 0 });
  const mailbox = await client.getMailbox({}, { signal: AbortSignal.timeout(10 * SECOND) });
  return [ok(`It works as "${mailbox.label}" on ${credential.url}.`), ...checkPeers(config, mailbox)];
}

function checkPeers(
  { allowedPeers, delegateTo, sandbox }: Config,
  { mailbox_id, peers }: Mailbox,
): Finding[] {
  return [...new Set([...allowedPeers, ...delegateTo])].flatMap((id) => {
    const peer = peers.find((candidate) => candidate.id === id);
    if (id === mailbox_id) return [];
    if (!peer) return warning(`Mailbox ${id} is not paired with this one. Pair them on the website.`);
    if (!opensByApproval(sandbox) || peer.same_owner || !allowedPeers.includes(id)) return [];
    return warning(
      `"${peer.label}" has another owner, so on its tasks all that needs an approval is refused.`,
    );
  });
}

async function checkState(config: Config): Promise<Finding[]> {
  const status = workerStatus(config);
  const kept = status.kept
    .filter(({ until }) => !until)
    .map(({ task_id, folder }) =>
      warning(
        `Work on task ${task_id} did not reach the server. It is in ${folder}; delete that when you have it.`,
      ),
    );
  return [describeProcess(status), ...kept];
}

function describeProcess({ running, pid, paused, tasks }: WorkerStatus): Finding {
  if (paused) return warning(`It is paused until ${paused.until}. ${paused.reason}`);
  if (running) return ok(`It is running, as process ${pid}.`);
  const held = tasks.length > 0 ? `, and has ${tasks.length} unfinished in its journal` : "";
  return warning(`It is not running${held}. Start it with \`intray worker start\`.`);
}
