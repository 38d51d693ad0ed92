import { mkdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { submodulesOf } from "./clone.ts";
import { trustedGit } from "./git.ts";

/** Two commits in one of the owner's repositories. */
export interface Change {
  repository: string;
  from: string;
  to: string;
  /** The path of a submodule, with a slash at its end. */
  prefix?: string;
}

/** The change itself, and those that it makes in submodules. */
async function withSubmodules(change: Change): Promise<Change[]> {
  const { repository, from, to, prefix = "" } = change;
  if (from === to) return [];
  const changes = [change];
  const before = await submodulesOf({ repository, commit: from });
  for (const after of before.length > 0 ? await submodulesOf({ repository, commit: to }) : []) {
    const earlier = before.find(({ path }) => path === after.path);
    if (!earlier?.isAvailable || !after.isAvailable) continue;
    const inner = {
      repository: after.repository,
      from: earlier.commit,
      to: after.commit,
      prefix: `${prefix}${after.path}/`,
    };
    changes.push(...(await withSubmodules(inner)));
  }
  return changes;
}

/** Writes a patch for `git apply`, with the files of submodules in it. If it would be empty there is no file. */
export async function writePatch(change: Change, file: string): Promise<void> {
  mkdirSync(dirname(file), { recursive: true });
  rmSync(file, { force: true });
  for (const { repository, from, to, prefix = "" } of await withSubmodules(change)) {
    const prefixes = [`--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`];
    await trustedGit(repository)(
      ["diff-tree", "--patch", "--binary", "--ignore-submodules=none", ...prefixes, from, to],
      { to: file },
    );
  }
  if (statSync(file, { throwIfNoEntry: false })?.size === 0) rmSync(file);
}

/** Makes the branch in each repository that changed. It never moves a branch that is already there. */
export async function createBranch(change: Change, branch: string): Promise<void> {
  for (const { repository, to } of await withSubmodules(change)) {
    const git = trustedGit(repository);
    const ref = `refs/heads/${branch}`;
    if ((await git(["for-each-ref", "--format=%(objectname)", ref])) !== to)
      await git(["update-ref", ref, to, ""]);
  }
}
