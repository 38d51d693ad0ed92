import { Mutex } from "async-mutex";
import { committer, GitError, succeeds, trustedGit } from "./git.ts";

/** Git would refuse the second of two merges into one folder. */
const moving = new Mutex();

/** The commit that a branch is at. Undefined if there is no such branch. */
export async function tipOf(repository: string, branch: string): Promise<string | undefined> {
  return (await describeBranch(repository, branch, "objectname")) || undefined;
}

/** The folder in which the owner has the branch checked out, if there is one. */
export async function folderOf(repository: string, branch: string): Promise<string | undefined> {
  return (await describeBranch(repository, branch, "worktreepath")) || undefined;
}

function describeBranch(repository: string, branch: string, field: string): Promise<string> {
  return trustedGit(repository)(["for-each-ref", `--format=%(${field})`, `refs/heads/${branch}`]);
}

export function contains(repository: string, commit: string, ancestor: string): Promise<boolean> {
  return succeeds(trustedGit(repository)(["merge-base", "--is-ancestor", ancestor, commit]));
}

/** Gives a commit that holds both, or undefined if they conflict. It touches no branch and no file. */
export async function combine(
  repository: string,
  first: string,
  second: string,
  message: string,
): Promise<string | undefined> {
  if (await contains(repository, second, first)) return second;
  if (await contains(repository, first, second)) return first;
  const git = trustedGit(repository);
  try {
    const tree = await git(["merge-tree", "--write-tree", "--no-messages", first, second]);
    const parents = ["-p", first, "-p", second];
    return await git(["commit-tree", "--no-gpg-sign", ...parents, tree], { input: message, env: committer });
  } catch (error) {
    if (error instanceof GitError && error.status === 1) return undefined;
    throw error;
  }
}

/**
 * Moves a branch forward to a commit, along with the owner's files if it is checked out. Git refuses, and
 * changes nothing, if the branch has commits that this one lacks or if uncommitted work is in the way.
 */
export function fastForward(repository: string, branch: string, commit: string): Promise<unknown> {
  return moving.runExclusive(async () => {
    const folder = await folderOf(repository, branch);
    // The owner's own settings could otherwise stash their work, or squash this.
    const merge = ["merge", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", commit];
    // Unlike `update-ref`, a fetch refuses a branch that the owner is in the middle of rebasing.
    const fetch = ["fetch", "--no-write-fetch-head", "--no-recurse-submodules", "."];
    return trustedGit(folder ?? repository)(folder ? merge : [...fetch, `${commit}:refs/heads/${branch}`]);
  });
}
