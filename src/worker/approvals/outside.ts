import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { fenced } from "../../contract/fenced.ts";
import { KiB, SECOND } from "../../contract/limits.ts";
import { type Checkout, checkOut } from "../checkout/checkout.ts";
import { copyRemotes } from "../checkout/clone.ts";
import { collect } from "../checkout/collect.ts";
import { trustedGit } from "../checkout/git.ts";
import { nameOf, type OutsideStep } from "../state/journal.ts";
import { removeTree } from "../system/files.ts";
import { realPath } from "../system/paths.ts";
import { runToEnd } from "../system/run.ts";
import { asNote, keepTail, paragraphs } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import { approverOwnsWorker, notTheOwner } from "./approvals.ts";
import { putAsk } from "./asks.ts";
import { withDiff } from "./proposed-diff.ts";

export const longestCommand = 4 * KiB;
const outputCharacters = 8000;
const mostRunsShown = 3;

const unknown =
  "The worker stopped while this command was running, so nobody knows whether it took effect. It was not " +
  "run again. Find out before you propose it a second time.";

/** Commits the agent's work, and asks to run a command on that commit outside the sandbox. */
export async function proposeOutside(job: Job, checkout: Checkout, command: string): Promise<void> {
  if (!(await approverOwnsWorker(job))) throw new Error(`That was refused: ${notTheOwner}.`);
  const { repository, origin, branch } = checkout;
  const commit = await collect(job, checkout);
  const count = await trustedGit(repository)(["rev-list", "--count", `${origin}..${commit}`]);
  const proposal = paragraphs(
    "Run this command once, outside the sandbox and with all the rights of the worker's user:",
    fenced(command, "sh"),
    `It runs in a clean checkout of commit \`${commit}\`, on the branch \`${branch}\`. Its output goes to the agent.`,
    commit !== origin && `The agent's commits since your \`${origin.slice(0, 12)}\`: ${count}.`,
    describeEarlierRuns(job),
  );

  // From the owner's commit, since the command can run any of the code that an agent has written since.
  const note = await withDiff(job, proposal, { repository, from: origin, to: commit }, commit);
  await putAsk(job, { action: "request_approval", note, outside: { command, commit } });
}

/** Running a command a second time may do harm, so whoever proposes or approves one is told of the last few. */
export function describeEarlierRuns({ entry: { outsideRuns = [] } }: Job): string {
  return paragraphs(
    ...outsideRuns
      .slice(-mostRunsShown)
      .map(({ command, commit, ending }) =>
        paragraphs(
          `This was approved earlier, for commit \`${commit.slice(0, 12)}\`. ${ending}`,
          fenced(asNote(command, 300), "sh"),
        ),
      ),
  );
}

/** Runs an approved command, unless it has been started before. Gives what came of it. */
export async function runOutside(
  job: Job,
  checkout: Checkout,
  step: OutsideStep,
): Promise<{ succeeded: boolean; report: string }> {
  const root = join(job.worker.state.outside, nameOf(job.entry));
  try {
    if (!step.report) {
      const { headline, output } = step.started
        ? { headline: unknown, output: "" }
        : await run(job, checkout, step, root);
      step.report = paragraphs(headline, output && `The end of its output:\n\n${fenced(output)}`);
      job.saveIfPossible();
      // The output is left out, since it may show the owner's secrets to the requester.
      job.remark(paragraphs(headline, fenced(step.command, "sh")));
    }
    return { succeeded: step.succeeded === true, report: step.report };
  } finally {
    await removeTree(root).catch(() => {});
  }
}

async function run(
  job: Job,
  checkout: Checkout,
  step: OutsideStep,
  root: string,
): Promise<{ headline: string; output: string }> {
  const { config, environment } = job.worker;
  try {
    await checkOut(checkout, step.commit, root);
    await copyRemotes(checkout.repository, root);
  } catch (error) {
    return {
      headline: `The command was not run, because its checkout failed: ${(error as Error).message}`,
      output: "",
    };
  }
  const cwd = join(root, relative(checkout.root, checkout.folder));
  if (!existsSync(cwd) || realPath(cwd) !== cwd) {
    return {
      headline: "The command was not run, because that commit lacks the workspace's folder.",
      output: "",
    };
  }
  job.signal.throwIfAborted();
  const { command, commit } = step;
  const record = { command, commit, ending: "It was cut short, so nobody knows whether it took effect." };
  job.entry.outsideRuns = [...(job.entry.outsideRuns ?? []), record];
  step.started = true;
  job.save();
  const end = job.log.begin("command", command);

  const family = job.family.branch();
  const env = { ...environment, ...step.env, PWD: cwd, GIT_TERMINAL_PROMPT: "0" };
  const child = family.start({ executable: "/bin/sh", args: ["-c", command], cwd, env });
  child.stdin.end();
  const output = keepTail([child.stdout, child.stderr], outputCharacters);
  const { status, how } = await runToEnd(child, family, job.signal, config.timeoutSeconds * SECOND);
  record.ending = `It ${how}.`;
  step.succeeded = status === 0;
  end(step.succeeded, output());
  return { headline: `The worker ran the approved command, and it ${how}.`, output: output() };
}
