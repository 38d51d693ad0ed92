import { createClient, type Mailbox } from "../client/index.ts";
import { SECOND } from "../contract/limits.ts";
import { profiles } from "./agents/profiles.ts";
import { findExecutable } from "./agents/program.ts";
import { usesWorktrees } from "./checkout/worktree.ts";
import { type Config, checkWorkspace, readConfig, readCredential } from "./config/config.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";
import { type WorkerStatus, workerStatus } from "./manage/status.ts";
import { isInside } from "./system/paths.ts";
import { checkPlatform, hiddenPaths } from "./worker.ts";

/** Checks a worker's configuration, agent, credential, peers and state. It changes nothing and never throws. */
export async function checkWorker(file: string): Promise<Finding[]> {
  let config: Config;
  try {
    checkPlatform();
    config = readConfig(file);
  } catch (error) {
    return [problem(error)];
  }
  const checks = [checkFolder, checkAgent, checkMailbox, checkState];
  const findings = await Promise.all(checks.map((check) => check(config).catch((error) => [problem(error)])));
  return [ok(`${config.file} is valid.`), ...findings.flat()];
}

async function checkFolder(config: Config): Promise<Finding[]> {
  const { workspace, agent, sandbox, concurrency } = config;
  checkWorkspace(config);
  const findings = [ok(`The workspace is ${workspace}.`)];
  if (!(await usesWorktrees(config)) && concurrency > 1 && sandbox !== "read-only") {
    findings.push(
      warning("Several tasks may write to the workspace at once. Use git worktrees, or concurrency 1."),
    );
  }
  const inside = agent !== "command" && hiddenPaths(config).find((path) => isInside(workspace, path));
  if (inside) {
    findings.push(
      warning(`${inside} is in the workspace, so searches that would reach it are refused. Move it out.`),
    );
  }
  return findings;
}

async function checkAgent(config: Config): Promise<Finding[]> {
  const exposure = profiles[config.agent].exposure(config.sandbox);
  const found = ok(`The agent is ${findExecutable(config)}.`);
  return exposure ? [found, warning(`${exposure} Run the worker as a system user of its own.`)] : [found];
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
    if (sandbox !== "ask" || peer.same_owner || !allowedPeers.includes(id)) return [];
    return warning(`"${peer.label}" has another owner, so on its tasks every permission prompt is refused.`);
  });
}

async function checkState(config: Config): Promise<Finding[]> {
  const status = workerStatus(config);
  const kept = status.kept.map(({ task_id, folder }) =>
    warning(
      `Work on task ${task_id} did not reach the server. It is in ${folder}; delete that when you have it.`,
    ),
  );
  return [describeProcess(status), ...kept];
}

function describeProcess({ running, pid, tasks }: WorkerStatus): Finding {
  if (running) return ok(`It is running, as process ${pid}.`);
  const held = tasks.length > 0 ? `, and has ${tasks.length} unfinished in its journal` : "";
  return warning(`It is not running${held}. Start it with \`intray worker start\`.`);
}
