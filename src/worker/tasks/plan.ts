import { join } from "node:path";
import type { Task } from "../../client/index.ts";
import { approverOwnsWorker } from "../approvals/approvals.ts";
import { buildOn, planCheckout } from "../checkout/checkout.ts";
import { succeeds, trustedGit } from "../checkout/git.ts";
import { isCommitted } from "../checkout/workspace.ts";
import { isRefusal } from "../connection.ts";
import type { Job } from "./job.ts";

const mostRetriesTraced = 10;

const cannotMerge =
  "This task asks for a merge, but this worker works in the folder itself. A merge needs a workspace that is " +
  "committed to git, and worktrees not set to false. Nothing was run.";

/** The answer is the same whether or not the project exists, so that another account cannot learn the names. */
export async function checkProject(job: Job): Promise<void> {
  const { project, requester_id } = job.task;
  if (project === undefined) return;
  const { projects, config } = job.worker;
  const listed = config.projects[project]?.allowedPeers?.includes(requester_id);
  if (projects.has(project) && (listed ?? (await approverOwnsWorker(job)))) return;
  job.halt({
    action: "fail",
    note: `This worker has no project named ${JSON.stringify(project)} that you may use.`,
  });
  job.signal.throwIfAborted();
}

/**
 * Decides where the task will work, and on top of what. This is done again after a pause, since the owner may
 * have committed a fix for whatever caused it.
 */
export async function plan(job: Job): Promise<void> {
  const { entry, task, worker } = job;
  const { workspace, worktrees, sandbox } = worker.config;
  inheritConversation(job);
  await inheritEarlierTry(job);

  const dependencies = (task.dependencies ?? []).filter(({ project }) => project === task.project);
  const commits = await present(workspace, [entry.buildsOn, ...dependencies.map(({ commit }) => commit)]);
  // An agent that only reads needs no clone, unless the work that it should read is on a branch.
  const needsClone = task.merge || (sandbox === "read-only" && commits.length > 0);
  if (!worker.usesCheckouts && !(needsClone && worktrees !== false && (await isCommitted(workspace)))) {
    if (task.merge) job.halt({ action: "fail", note: cannotMerge });
    return;
  }
  const checkout = await planCheckout(workspace, join(worker.state.tasks, entry.place, "checkout"), entry);
  const [kept] = await present(workspace, [entry.continues]);
  entry.checkout = await buildOn({ ...checkout, target: entry.target ?? checkout.target }, commits, kept);
}

/** A follow-up carries on where the earlier task left off. */
function inheritConversation({ entry, task, worker }: Job): void {
  const earlier = task.follow_up_to && worker.conversations.take(task.follow_up_to, task.requester_id);
  if (!earlier) return;
  const { place, sessionId, commit, target, usage } = earlier;
  Object.assign(entry, { place, sessionId, buildsOn: commit, target });
  entry.usage.conversationUsd = usage.conversationUsd;
  worker.journal.save(entry);
}

/**
 * A retry gets the commits of the last try that ran, and the commands that were run outside for it. It does
 * not get that conversation, in which things were approved.
 */
async function inheritEarlierTry(job: Job): Promise<void> {
  const { entry, task, worker } = job;
  entry.outsideRuns = worker.conversations.find(task.task_id, task.requester_id)?.outsideRuns;
  let id = task.retry_of;
  for (let traced = 0; id && traced < mostRetriesTraced; traced++) {
    const kept = worker.conversations.find(id, task.requester_id);
    const earlier = await earlierTask(job, id);
    entry.outsideRuns ??= kept?.outsideRuns;
    entry.target ??= kept?.target;
    entry.continues = kept?.commit ?? earlier?.commit;
    if (kept || entry.continues) return;
    id = earlier?.retry_of;
  }
}

/** Another task, if the worker can read it and the same requester sent it. */
export async function earlierTask(
  { worker, signal, task }: Job,
  task_id?: string,
): Promise<Task | undefined> {
  if (!task_id) return undefined;
  try {
    const earlier = await worker.connection.call(signal, (client, options) =>
      client.getTask({ task_id }, options),
    );
    return earlier.requester_id === task.requester_id ? earlier : undefined;
  } catch (error) {
    if (!isRefusal(error, "task_not_found")) throw error;
    return undefined;
  }
}

/** A commit may be in another repository, or the owner may have deleted its branch and git the commit. */
async function present(workspace: string, commits: (string | undefined)[]): Promise<string[]> {
  const found: string[] = [];
  for (const commit of commits) {
    if (commit && (await succeeds(trustedGit(workspace)(["cat-file", "-e", `${commit}^{commit}`]))))
      found.push(commit);
  }
  return found;
}
