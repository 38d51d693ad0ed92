import { SECOND } from "../../contract/limits.ts";
import type { Bounds } from "../sandbox/sandbox.ts";
import { type Ending, runToEnd } from "../system/run.ts";
import { keepTail, paragraphs } from "../system/text.ts";
import type { Job } from "./job.ts";
import type { LogKind } from "./task-log.ts";

export interface ProjectCommand extends Omit<Bounds, "network"> {
  command: string;
  cwd: string;
  kind: LogKind;
  /** Hosts that it may reach, besides `allowHosts` and those that were approved for the task. */
  hosts?: string[];
}

const outputCharacters = 3000;

/** Runs one of the project's own commands, such as `setup` or `check`, in the sandbox and in the task's log. */
export async function runProjectCommand(
  job: Job,
  { command, cwd, kind, hosts = [], ...bounds }: ProjectCommand,
): Promise<Ending & { output: string }> {
  const { config, sandbox } = job.worker;
  const refused = new Set<string>();
  const refuse = (host: string): boolean => !refused.add(host);
  const network = {
    allowed: [...hosts, ...config.allowHosts],
    permits: async (host: string) => job.entry.hosts?.[host] === true || refuse(host),
    onPrivate: refuse,
  };
  const end = job.log.begin(kind, command);
  const family = job.family.branch();
  const program = { executable: "sh", args: ["-c", command], cwd, env: {} };
  const child = await sandbox.start(family, program, { ...bounds, network });
  child.stdin.end();
  const printed = keepTail([child.stdout, child.stderr], outputCharacters);
  const ending = await runToEnd(child, family, job.signal, config.timeoutSeconds * SECOND);
  const output = paragraphs(
    printed(),
    refused.size > 0 && `It was refused ${[...refused].join(", ")}. Add what it needs to allowHosts.`,
  );
  end(ending.status === 0, output);
  return { ...ending, output };
}
