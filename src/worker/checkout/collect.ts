import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { isInside, realPath } from "../system/paths.ts";
import type { Job } from "../tasks/job.ts";
import type { Checkout } from "./checkout.ts";
import { gitlinks, objectFolders, type Source, submodulesOf } from "./clone.ts";
import { committer, type Git, items, succeeds, trustedGit } from "./git.ts";
import { sandboxedGit } from "./sandboxed-git.ts";

/**
 * Commits all that is in a task's checkout on top of the agent's own commits, copies the commits to the
 * owner's repository, and gives the last one. What no commit can hold is added to `checkout.leftOut`.
 * Doing it twice gives the same commit.
 */
export async function collect(job: Job, checkout: Checkout): Promise<string> {
  const collector = new Collector(job, checkout);
  const end = await collector.collect(
    { repository: checkout.repository, commit: checkout.base },
    checkout.root,
  );
  checkout.leftOut = [...collector.leftOut];
  return end;
}

class Collector {
  readonly leftOut: Set<string>;

  constructor(
    private readonly job: Job,
    private readonly checkout: Checkout,
  ) {
    this.leftOut = new Set(checkout.leftOut);
  }

  /** One repository: the checkout itself, or a submodule in it. */
  async collect(base: Source, folder: string): Promise<string> {
    const inside = sandboxedGit(this.job, this.checkout, folder);
    // A new index leaves out the agent's marks and locks. The objects are named in case it replaced `.git`.
    const env = {
      GIT_INDEX_FILE: join(this.job.scratch, "tmp", `index-${randomUUID()}`),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify((await objectFolders(base.repository))[0]),
    };
    mkdirSync(dirname(env.GIT_INDEX_FILE), { recursive: true });
    const git: Git = (args, options) => inside(args, { env, ...options });

    if (!existsSync(join(folder, ".git/HEAD"))) await git(["init", "--quiet"]);
    const head = await git(["rev-parse", "--verify", "HEAD^{commit}"]).catch(() => base.commit);
    await git(["read-tree", head]);
    const submodules = await this.collectSubmodules(base, folder);
    await this.absorbRepositories(git, folder, submodules, head);
    await git(["add", "--all"]);

    const tree = await git(["write-tree"]);
    let end = head;
    if (tree !== (await git(["rev-parse", `${head}^{tree}`]))) {
      const message = `${this.job.entry.title.replace(/\p{Cc}/gu, " ")}\n\nThe agent left these changes uncommitted.\n`;
      end = await git(["commit-tree", "--no-gpg-sign", "-p", head, tree], {
        input: message,
        env: { ...env, ...committer },
      });
      await git(["update-ref", "HEAD", end]);
      // This is for an agent that works on. Its own index may be locked, and nothing is lost by that.
      await succeeds(inside(["reset", "--quiet"]));
    }
    if (!/^[0-9a-f]{40,64}$/.test(end)) throw new Error("The checkout has no commit.");
    if (end !== base.commit) await this.copyCommits(git, base, end);
    await this.noteIgnoredFiles(git, folder);
    await this.noteOtherCommits(git, base.repository, folder, end);
    return end;
  }

  /** Gives the paths of the project's submodules. Each one's HEAD is then the commit that holds its changes. */
  private async collectSubmodules(base: Source, folder: string): Promise<string[]> {
    const submodules = await submodulesOf(base);
    for (const submodule of submodules) {
      const path = join(folder, submodule.path);
      if (submodule.isAvailable && existsSync(join(path, ".git"))) await this.collect(submodule, path);
      else if (hasFiles(path)) this.leaveOut(path);
    }
    return submodules.map(({ path }) => path);
  }

  /** Git would record a repository that the agent made as a bare pointer, so its files are made ordinary ones. */
  private async absorbRepositories(
    git: Git,
    folder: string,
    submodules: string[],
    anyObject: string,
  ): Promise<void> {
    const committed = [...gitlinks(await git(["ls-files", "--stage", "-z"])).keys()];
    const added = committed.filter((path) => !submodules.includes(path) && hasFiles(join(folder, path)));
    const listDeclared = [
      "config",
      "--file",
      ".gitmodules",
      "-z",
      "--get-regexp",
      String.raw`^submodule\..*\.path$`,
    ];
    const declared = added.length > 0 ? items(await git(listDeclared).catch(() => "")) : [];
    const isDeclared = (path: string): boolean => declared.some((setting) => setting.endsWith(`\n${path}`));
    for (const path of added.filter(isDeclared)) this.leaveOut(join(folder, path));

    const absorbed = new Set<string>();
    let found = added.filter((path) => !isDeclared(path));
    do {
      for (const path of found) {
        // Git looks inside a folder in which the index has an entry. `git add` drops this made-up one again.
        await git([
          "update-index",
          "--add",
          "--replace",
          "--cacheinfo",
          "100644",
          anyObject,
          `${path}/.intray-entry`,
        ]);
        absorbed.add(path);
        this.leaveOut(join(folder, path, ".git"));
      }
      const untracked = items(await git(["ls-files", "--others", "--exclude-standard", "-z"]));
      found = untracked
        .flatMap((path) => (path.endsWith("/") ? path.slice(0, -1) : []))
        .filter((path) => !absorbed.has(path));
    } while (found.length > 0);
  }

  /** The commits leave the sandbox as plain data, which the owner's git checks before it keeps them. */
  private async copyCommits(git: Git, base: Source, end: string): Promise<void> {
    const pack = join(this.job.scratch, `${randomUUID()}.pack`);
    const owner = trustedGit(base.repository);
    await git(["pack-objects", "--quiet", "--revs", "--stdout"], {
      input: `${end}\n^${base.commit}\n`,
      to: pack,
    });
    await owner(["index-pack", "--stdin", "--strict"], { from: pack });
    rmSync(pack);
    await owner(["rev-list", "--quiet", "--objects", `${end}^{commit}`, `^${base.commit}`]);
  }

  private async noteIgnoredFiles(git: Git, folder: string): Promise<void> {
    const { root, readyAt = 0 } = this.checkout;
    const ignored = items(
      await git(["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]),
    );
    // Git LFS keeps the contents of large files beside the commits, not in them.
    for (const path of [...ignored, ".git/lfs/objects"].map((name) =>
      join(folder, name).replace(/\/$/, ""),
    )) {
      if (isInside(root, realPath(dirname(path))) && (await changedSince(path, readyAt))) this.leaveOut(path);
    }
  }

  /** Such as a stash, or a branch that the agent made and left. */
  private async noteOtherCommits(git: Git, repository: string, folder: string, end: string): Promise<void> {
    const format = "--format=%(objectname) %(refname)";
    const others = await git(["for-each-ref", `--no-merged=${end}`, format, "refs/heads", "refs/stash"]);
    if (!others) return;
    const checked = await trustedGit(repository)(["cat-file", "--batch-check=%(objectname)"], {
      input: `${others.replace(/ .*/g, "")}\n`,
    });
    const answers = checked.split("\n");
    for (const [index, line] of others.split("\n").entries()) {
      if (answers[index]?.endsWith(" missing"))
        this.leaveOut(join(folder, ".git", line.replace(/^\S+ /, "")));
    }
  }

  private leaveOut(path: string): void {
    this.leftOut.add(relative(this.checkout.root, path));
  }
}

function hasFiles(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() === true && readdirSync(path).length > 0;
}

/** Whether any file at or under the path was made or changed after that time. */
async function changedSince(path: string, time: number): Promise<boolean> {
  const found = await lstat(path).catch(() => undefined);
  if (!found?.isDirectory()) return found !== undefined && found.ctimeMs > time;
  const names = await readdir(path).catch(() => undefined);
  if (!names) return true;
  return (await Promise.all(names.map((name) => changedSince(join(path, name), time)))).includes(true);
}
