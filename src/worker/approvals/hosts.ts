import { fenced } from "../../contract/fenced.ts";
import { MINUTE } from "../../contract/limits.ts";
import { opensByApproval } from "../config/choices.ts";
import type { Network } from "../sandbox/proxy.ts";
import { paragraphs } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import type { Approvals } from "./approvals.ts";
import { closeAsk } from "./asks.ts";

/** After this long most commands have given up, so the agent is stopped until there is a decision. */
const longestHold = MINUTE;

/** A task's network: the hosts in `allowHosts`, and under `auto` and `ask` those that its owner approves. */
export function networkFor(job: Job, approvals: Approvals): Network {
  return {
    allowed: job.worker.config.allowHosts,
    permits: (host) => permits(job, approvals, host),
    onPrivate: (host, port) =>
      approvals.refuse(
        `A connection to ${host}, port ${port},`,
        "it is this machine or a private address, which only the worker's allowHosts can open",
      ),
  };
}

/** Records a decision, which holds for the rest of the task. */
export function recordHost({ entry }: Job, host: string, isApproved: boolean): void {
  entry.hosts = { ...entry.hosts, [host]: isApproved };
}

async function permits(job: Job, approvals: Approvals, host: string): Promise<boolean> {
  const { entry, worker } = job;
  const refuse = (reason: string): false => {
    approvals.refuse(`A connection to ${host}`, reason);
    return false;
  };
  const decision = (): boolean | undefined => entry.hosts?.[host];
  if (!opensByApproval(worker.config.sandbox)) {
    return refuse(`the ${worker.config.sandbox} sandbox reaches only the hosts in the worker's allowHosts`);
  }
  // What an agent calls between turns is its own business, such as a check for updates, and no part of the task.
  const turn = approvals.currentTurn();
  if (decision() !== undefined || !turn || job.agentIsDone) return decision() === true;

  return approvals.oneAtATime(async () => {
    if (decision() !== undefined) return decision() === true;
    try {
      const isApproved = await approvals.decide({ note: proposalFor(host), host }, turn, longestHold);
      recordHost(job, host, isApproved);
      closeAsk(job);
      const note = job.task.approval?.note;
      if (note) approvals.notes.push(note);
      return isApproved || refuse("a person declined it. Do without it");
    } catch (error) {
      return turn.over.aborted ? false : refuse((error as Error).message);
    }
  });
}

function proposalFor(host: string): string {
  return paragraphs(
    "Let this task connect to this host:",
    fenced(host),
    "The approval lasts until the task ends. The agent can send this host anything that it can read.",
  );
}
