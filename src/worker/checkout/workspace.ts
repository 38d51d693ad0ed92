import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Config, checkOwnFilesAreElsewhere, mistake } from "../config/config.ts";
import { isInside, realPath } from "../system/paths.ts";
import { gitlinks, objectFolders } from "./clone.ts";
import { trustedGit } from "./git.ts";

/** Whether git can clone the workspace, which may be a folder inside a repository. */
export async function isCommitted(workspace: string): Promise<boolean> {
  const found = await trustedGit(workspace)(["rev-parse", "--absolute-git-dir", "HEAD:./"]).catch(() => "");
  // An agent that works in place cannot touch `.git`, but could lay a repository out in the workspace itself.
  return found !== "" && realPath(found.split("\n")[0] as string) !== workspace;
}

/** Whether each task gets a checkout of its own. Throws if the configuration needs what it cannot have. */
export async function usesCheckouts(config: Config): Promise<boolean> {
  const { file, workspace, worktrees, sandbox, agent, setup, check } = config;
  const isUnconfinedCommand = agent === "command" && sandbox === "none";
  const wanted =
    worktrees ?? (setup !== undefined || Boolean(check) || (sandbox !== "read-only" && !isUnconfinedCommand));
  if (wanted && (await isCommitted(workspace))) return true;

  const needs =
    (worktrees && "worktrees") ||
    (sandbox === "auto" && 'sandbox "auto"') ||
    (setup && "setup") ||
    (check && "check");
  if (needs && worktrees === false) {
    throw mistake(
      file,
      `${needs} needs a checkout for each task, and worktrees is false. Remove one of the two.`,
    );
  }
  if (needs) {
    throw mistake(
      file,
      `${needs} needs git, and a workspace that is committed to it. ${workspace} is not. Commit it, or remove that setting.`,
    );
  }
  if (sandbox !== "read-only" && sandbox !== "none") checkOwnFilesAreElsewhere(config);
  return false;
}

/** Editors and agents run what these name as soon as they open the folder. */
const settingsFolders = [".claude", ".codex", ".gemini", ".opencode", ".vscode"];
const settingsFiles = [".mcp.json", "opencode.json", "opencode.jsonc"];

/** For an agent that works in the workspace itself: what git needs it to read, and what it may not change. */
export async function guardsInPlace(workspace: string): Promise<{ read: string[]; readOnly: string[] }> {
  const inWorkspace = (path: string): string => resolve(workspace, path);
  // A missing folder is guarded through a path inside it. The sandbox then puts an empty one in its place.
  const folders = [".git", ...settingsFolders]
    .map(inWorkspace)
    .map((folder) => (existsSync(folder) ? folder : join(folder, "config")));
  const readOnly = [...folders, ...settingsFiles.map(inWorkspace).filter(existsSync)];

  if (!(await isCommitted(workspace))) return { read: [], readOnly };
  const git = trustedGit(workspace);
  const found = await git(["rev-parse", "--git-dir", "--git-common-dir"]);
  const gitFolders = found.split("\n").map(inWorkspace).map(realPath);
  const submodules = [...gitlinks(await git(["ls-files", "--stage", "-z"])).keys()].map(inWorkspace);
  const configured = await git(["config", "--type=path", "--get-all", "core.hooksPath"]);
  // The last one is the worker's own. Tools such as husky keep the real hooks one folder above theirs.
  const hooks = configured
    .split("\n")
    .slice(0, -1)
    .map((path) => inWorkspace(path.replace(/\/_\/?$/, "")));
  const programs = [...gitFolders, ...submodules, ...hooks].filter(
    (path) => isInside(workspace, path) && existsSync(path),
  );
  return { read: [...gitFolders, ...(await objectFolders(workspace))], readOnly: [...readOnly, ...programs] };
}
