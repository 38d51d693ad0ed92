import { hash } from "node:crypto";
import { copyFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { copyTree, removeTree } from "../system/files.ts";
import { clone } from "./clone.ts";
import { trustedGit } from "./git.ts";
import { combine, contains } from "./merging.ts";

/** A task's own clone of the workspace's repository. */
export interface Checkout {
  /** The top folder of the owner's repository. */
  repository: string;
  root: string;
  /** The folder in it that stands for the workspace. */
  folder: string;
  /** The owner's commit that this work began from. */
  origin: string;
  /** The commit that this task's work goes on top of, which holds the work of the tasks that it builds on. */
  base: string;
  /** The last commit of this task's work so far, if it has some. The agent starts on it. */
  latest?: string;
  /** Commits that it should build on too, but that conflict with `base`. */
  unmerged?: string[];
  branch: string;
  /** The branch that the owner was on, which a merge goes into. */
  target?: string;
  /** The folder of the saved dependencies, if the project has a `setup` command. */
  dependencies?: string;
  /** The owner's object folders, which the clone borrows from. */
  objects?: string[];
  /** When it was handed to the agent. Ignored files that are newer are the agent's. */
  readyAt?: number;
  /** What is in it that no commit holds. */
  leftOut?: string[];
  /** The commit of everything as the agent left it, once the task is over. */
  end?: string;
  /** What the task's last note says of it, once it has been removed or set aside. */
  report?: string;
}

/** Says where a checkout will be, so that the journal can know before it exists. */
export async function planCheckout(
  workspace: string,
  root: string,
  { taskId, attempt, title }: { taskId: string; attempt: number; title: string },
): Promise<Checkout> {
  const found = await trustedGit(workspace)([
    "rev-parse",
    "HEAD",
    "--symbolic-full-name",
    "HEAD",
    "--show-toplevel",
    "--show-prefix",
  ]);
  const [origin = "", head = "", repository = "", prefix = ""] = found.split("\n");
  const target = head.match(/^refs\/heads\/(.+)/)?.[1];
  const words =
    title
      .normalize("NFKD")
      .toLowerCase()
      .replace(/\p{M}/gu, "")
      .slice(0, 40)
      .match(/[a-z0-9]+/g) ?? [];
  // No short part of a task's id is unique by itself.
  const branch = `intray/${[...words, hash("sha256", `${taskId} ${attempt}`).slice(0, 8)].join("-")}`;
  return { repository, root, folder: resolve(root, prefix), origin, base: origin, branch, target };
}

/** Moves a planned checkout on to other tasks' commits, and to the task's own from an earlier try. */
export async function buildOn(planned: Checkout, commits: string[], kept?: string): Promise<Checkout> {
  const { repository, origin: head } = planned;
  const isNew = async (commit: string): Promise<boolean> => !(await contains(repository, head, commit));
  const common = (one: string, other: string): Promise<string> =>
    trustedGit(repository)(["merge-base", one, other]).catch(() => one);

  let base: string | undefined;
  const unmerged: string[] = [];
  for (const commit of commits) {
    if (!(await isNew(commit))) continue;
    const combined: string | undefined = base
      ? await combine(repository, base, commit, "Merge the work of two tasks\n")
      : commit;
    if (combined) base = combined;
    else unmerged.push(commit);
  }
  const latest = kept && (await isNew(kept)) ? kept : undefined;
  if (latest) base = await common(base ?? head, latest);
  return base ? { ...planned, origin: await common(head, base), base, latest, unmerged } : planned;
}

/** Checks a commit out afresh at `root`, with a copy of the saved dependencies. Gives the borrowed object folders. */
export async function checkOut(
  { repository, branch, dependencies }: Checkout,
  commit: string,
  root: string,
): Promise<string[]> {
  await removeTree(root);
  // They go first. Copied afterwards, they could be led anywhere by a link in an agent's commit.
  if (dependencies) await copyTree(join(dependencies, "checkout"), root);
  const objects = await clone({ repository, commit }, root, branch);
  if (dependencies) copyFileSync(join(dependencies, "exclude"), join(root, ".git/info/exclude"));
  return objects;
}
