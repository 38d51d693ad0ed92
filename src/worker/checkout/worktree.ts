import { execFile } from "node:child_process";
import { existsSync, mkdirSync, rmSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { promisify } from "node:util";
import { type Config, mistake } from "../config/config.ts";

/** A task's own checkout of the workspace's repository. */
export interface Worktree {
  root: string;
  /** The folder in it that stands for the workspace. */
  folder: string;
  /** The commit that the task's changes are measured from. */
  base: string;
  /** A commit of everything as the agent left it, once the task is over. */
  end?: string;
}

// These run outside any sandbox, on files that an agent wrote, so nothing there may name a program.
const runNothing = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];
const author = ["-c", "user.name=Intray", "-c", "user.email=worker@intray.invalid"];

async function git(cwd: string, args: string[], env?: NodeJS.ProcessEnv): Promise<string> {
  const options = { cwd, env: { ...process.env, ...env }, maxBuffer: Number.POSITIVE_INFINITY };
  const { stdout } = await promisify(execFile)("git", [...runNothing, ...args], options).catch((error) => {
    throw new Error(`git failed: ${error.stderr?.trim() || error.message}`);
  });
  return stdout.trimEnd();
}

/** Whether tasks get worktrees: as configured, or else when several may write to a repository at once. */
export async function usesWorktrees(config: Config): Promise<boolean> {
  const { file, workspace, worktrees, concurrency, sandbox } = config;
  if (!(worktrees ?? (concurrency > 1 && sandbox !== "read-only"))) return false;
  try {
    await git(workspace, ["rev-parse", "--verify", "HEAD:./"]);
    return true;
  } catch {
    if (!worktrees) return false;
    throw mistake(file, `worktrees needs git, and a workspace that is committed to it. ${workspace} is not.`);
  }
}

/** Says where a worktree will be, so that the journal can know before it exists. */
export async function planWorktree(workspace: string, root: string): Promise<Worktree> {
  const [base, prefix = ""] = (await git(workspace, ["rev-parse", "HEAD", "--show-prefix"])).split("\n");
  return { root, folder: resolve(root, prefix), base: base as string };
}

export async function addWorktree(workspace: string, { root, base }: Worktree): Promise<void> {
  await git(workspace, ["worktree", "add", "--force", "--detach", root, base]);
}

/** Commits the worktree's files, on no branch, and writes what changed to `patch` if anything did. */
export async function captureChanges(
  workspace: string,
  { root, base }: Worktree,
  patch: string,
): Promise<string> {
  if (!existsSync(root)) return base;
  // The worktree's own .git file is the agent's to rewrite, so the repository is named outright.
  const GIT_DIR = await git(workspace, ["rev-parse", "--absolute-git-dir"]);
  const env = { GIT_DIR, GIT_WORK_TREE: root, GIT_INDEX_FILE: `${root}.index` };
  rmSync(env.GIT_INDEX_FILE, { force: true });
  await git(root, ["read-tree", base], env);
  // Looking into a submodule would run git under whatever configuration the agent left there.
  const staged = (await git(root, ["ls-files", "--stage", "-z"], env)).split("\0");
  const submodules = staged.filter((line) => line.startsWith("160000 "));
  const excluded = submodules.map((line) => `:(exclude,literal)${line.slice(line.indexOf("\t") + 1)}`);
  await git(root, ["add", "--all", "--", ".", ...excluded], env);
  const tree = await git(root, ["write-tree"], env);
  const end = await git(
    root,
    [...author, "commit-tree", "--no-gpg-sign", "-p", base, "-m", "Task", tree],
    env,
  );

  mkdirSync(dirname(patch), { recursive: true });
  await git(root, ["diff-tree", "--patch", "--binary", `--output=${patch}`, base, end], env);
  if (statSync(patch).size === 0) rmSync(patch);
  return end;
}

export async function removeWorktree(workspace: string, { root }: Worktree): Promise<void> {
  for (const path of [root, `${root}.index`]) rmSync(path, { recursive: true, force: true });
  // This fails only if git has no record of the worktree, which is the aim.
  await git(workspace, ["worktree", "remove", "--force", root]).catch(() => {});
}
