import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { realPath } from "../system/paths.ts";
import { identity, items, succeeds, trustedGit, withoutUserSettings } from "./git.ts";

/** A commit in one of the owner's repositories. */
export interface Source {
  /** The top folder of the owner's own checkout. */
  repository: string;
  commit: string;
}

export interface Submodule extends Source {
  path: string;
  /** Whether the owner has it checked out, with that commit. Otherwise its folder stays empty. */
  isAvailable: boolean;
}

const fallbackIdentity = { "user.name": identity.name, "user.email": identity.email };

/**
 * Makes a repository at `root` that borrows the owner's objects and shares nothing else, with the commit
 * checked out over whatever is in the folder. Gives the folders of the objects that it borrows.
 */
export async function clone(source: Source, root: string, branch: string): Promise<string[]> {
  const [owner, copy] = [trustedGit(source.repository), trustedGit(root)];
  const settings = await Promise.all(
    Object.entries(fallbackIdentity).map(async ([name, fallback]) => [
      "--config",
      `${name}=${await owner(["config", "--default", fallback, name])}`,
    ]),
  );
  const gitFolder = join(root, ".git");
  // A bare clone can go into a folder that already has files, and has the owner's branches by their own names.
  await owner(["clone", "--quiet", "--bare", "--shared", "--template=", ...settings.flat(), ".", gitFolder]);
  const objects = await objectFolders(source.repository);
  // When the owner's repository is shallow, git leaves out one or the other of these.
  const shallow = resolve(source.repository, await owner(["rev-parse", "--git-path", "shallow"]));
  if (existsSync(shallow)) copyFileSync(shallow, join(gitFolder, "shallow"));
  writeFileSync(join(gitFolder, "objects/info/alternates"), `${objects[0]}\n`);
  mkdirSync(join(gitFolder, "info"), { recursive: true });
  const env = { ...withoutUserSettings, GIT_DIR: gitFolder };
  await copy(["config", "core.bare", "false"], { env });
  await succeeds(copy(["config", "--remove-section", "remote.origin"], { env }));
  await copy(["checkout", "--quiet", "--force", "-B", branch, source.commit], { env });

  for (const submodule of await submodulesOf(source)) {
    if (submodule.isAvailable) objects.push(...(await clone(submodule, join(root, submodule.path), branch)));
  }
  return objects;
}

/** Where a repository keeps its objects, and then where it borrows more from. */
export async function objectFolders(repository: string): Promise<string[]> {
  const git = trustedGit(repository);
  const own = resolve(repository, await git(["rev-parse", "--git-path", "objects"]));
  const borrows = existsSync(join(own, "info/alternates"));
  const listed = borrows ? await git(["-c", "core.quotePath=false", "count-objects", "-v"]) : "";
  return [own, ...(listed.match(/(?<=^alternate: ).*/gm) ?? [])].map(realPath);
}

export async function submodulesOf({ repository, commit }: Source): Promise<Submodule[]> {
  const git = trustedGit(repository);
  const linksIn = async (tree: string): Promise<Map<string, string>> =>
    gitlinks(await git(["ls-tree", "-r", "-d", "-z", tree]));
  const links = await linksIn(commit);
  // The commit may be an agent's, which must not be able to name just any repository on this machine.
  const owners = links.size > 0 ? await linksIn("HEAD") : links;
  const submodules: Submodule[] = [];
  for (const [path, linked] of links) {
    const folder = join(repository, path);
    const isAvailable =
      owners.has(path) &&
      existsSync(join(folder, ".git")) &&
      (await succeeds(trustedGit(folder)(["cat-file", "-e", linked])));
    submodules.push({ path, repository: folder, commit: linked, isAvailable });
  }
  return submodules;
}

/** The paths that stand for other repositories, each with its commit, in the output of `ls-tree` or `ls-files --stage`. */
export function gitlinks(listing: string): Map<string, string> {
  const matches = items(listing).map((line) => line.match(/^160000 (?:commit )?(\w+)(?: \d)?\t(.*)$/s));
  return new Map(matches.flatMap((match) => (match ? [[match[2] as string, match[1] as string]] : [])));
}

/** Gives a clone the owner's remotes and ways of signing in to them, so that it can push. */
export async function copyRemotes(repository: string, root: string): Promise<void> {
  const listed = await trustedGit(repository)(["config", "--local", "--includes", "--list", "-z"]);
  for (const setting of items(listed)) {
    const [name = "", ...lines] = setting.split("\n");
    if (!/^((remote|credential|url|http)\.|core\.sshcommand$)/.test(name)) continue;
    const value = lines.length > 0 ? lines.join("\n") : "true";
    const isRelative = /^remote\..*\.(push)?url$/.test(name) && !value.includes(":");
    await trustedGit(root)(["config", "--add", name, isRelative ? resolve(repository, value) : value]);
  }
}
