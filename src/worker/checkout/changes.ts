import { mkdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { submodulesOf } from "./clone.ts";
import { trustedGit } from "./git.ts";
import { folderOf, tipOf } from "./merging.ts";

/** What the log of a branch says of each move that the worker made. */
const ownMove = "intray: a task's work";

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
export async function writePatch(change: Change, file: string, { findRenames = false } = {}): Promise<void> {
  mkdirSync(dirname(file), { recursive: true });
  rmSync(file, { force: true });
  for (const { repository, from, to, prefix = "" } of await withSubmodules(change)) {
    const prefixes = [`--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`];
    const renames = findRenames ? "--find-renames" : "--no-renames";
    await trustedGit(repository)(
      ["diff-tree", "--patch", "--binary", renames, "--ignore-submodules=none", ...prefixes, from, to],
      { to: file },
    );
  }
  if (statSync(file, { throwIfNoEntry: false })?.size === 0) rmSync(file);
}

/**
 * Points the branch at the change's last commit, in each repository that changed. It gives false, and does
 * nothing, if the owner has moved that branch or has it checked out.
 */
export async function moveBranch(change: Change, branch: string): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  const moves: (() => Promise<unknown>)[] = [];
  for (const { repository, to } of await withSubmodules(change)) {
    const git = trustedGit(repository);
    const tip = await tipOf(repository, branch);
    if (tip === to) continue;
    const lastMove =
      tip && (await git(["log", "--walk-reflogs", "--no-show-signature", "-1", "--format=%gs", ref]));
    if (tip && (lastMove !== ownMove || (await folderOf(repository, branch)))) return false;
    moves.push(() => git(["update-ref", "--create-reflog", "-m", ownMove, ref, to, tip ?? ""]));
  }
  for (const move of moves) await move();
  return true;
}
