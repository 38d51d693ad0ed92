import { hash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, statSync, utimesSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { Mutex } from "async-mutex";
import { limits } from "../../contract/limits.ts";
import { replaceFile } from "../../disk.ts";
import type { State } from "../state/state.ts";
import { removeTree } from "../system/files.ts";
import { isInside, realPath } from "../system/paths.ts";
import { paragraphs } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import { runProjectCommand } from "../tasks/project-command.ts";
import type { Checkout } from "./checkout.ts";
import { clone } from "./clone.ts";
import { items, trustedGit } from "./git.ts";
import { sandboxedGit } from "./sandboxed-git.ts";

const registries = [
  ...["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org", "jsr.io", "npm.jsr.io"],
  ...["pypi.org", "files.pythonhosted.org", "conda.anaconda.org", "index.crates.io", "static.crates.io"],
  ...["proxy.golang.org", "sum.golang.org", "rubygems.org", "index.rubygems.org", "repo.packagist.org"],
  ...["repo.maven.apache.org", "repo1.maven.org", "*.gradle.org", "api.nuget.org", "pub.dev", "repo.hex.pm"],
];
const lockFile =
  /[\t/]([^/]*[.-]lock(\.json|\.ya?ml|b|file)?|npm-shrinkwrap\.json|go\.sum|requirements[^/]*\.txt)$/;

const installing = new Mutex();

/**
 * Gives the folder that holds what the `setup` command made of the owner's commit, and runs the command
 * first if need be. In it, `checkout` holds the new files and `home` the command's home folder. `exclude`
 * lists those files for git, and is written last.
 */
export async function savedDependencies(job: Job, checkout: Checkout, setup: string): Promise<string> {
  const locks = await lockFiles(checkout.repository, checkout.origin);
  const prefix = relative(checkout.root, checkout.folder);
  const key = JSON.stringify([
    setup,
    checkout.repository,
    prefix,
    locks.length > 0 ? locks : checkout.origin,
  ]);
  const folder = join(job.worker.state.dependencies, hash("sha256", key).slice(0, 16));

  return installing.runExclusive(async () => {
    if (!existsSync(join(folder, "exclude"))) await install(job, checkout, setup, folder, prefix);
    utimesSync(folder, new Date(), new Date());
    return folder;
  });
}

async function install(
  job: Job,
  { repository, origin, branch }: Checkout,
  setup: string,
  folder: string,
  prefix: string,
): Promise<void> {
  await removeTree(folder);
  const [root, home, finished] = [join(folder, "checkout"), join(folder, "home"), join(folder, "finished")];
  mkdirSync(home, { recursive: true });
  const objects = await clone({ repository, commit: origin }, root, branch);
  const bounds = { scratch: job.scratch, home, read: objects, write: [root], hosts: registries };
  const { status, how, output } = await runProjectCommand(job, {
    ...bounds,
    command: setup,
    cwd: join(root, prefix),
    kind: "command",
  });
  if (status !== 0) throw new Error(paragraphs(`The project's setup command ${how}.`, output));

  const made = items(
    await sandboxedGit(job, { root, objects })(["ls-files", "--others", "--directory", "-z"]),
  );
  const outputs = made.map((path) => path.replace(/\/$/, ""));
  renameSync(root, finished);
  mkdirSync(root);
  for (const path of outputs) {
    const from = join(finished, path);
    // An install script could have forged the list.
    if (
      !isInside(finished, from) ||
      realPath(dirname(from)) !== dirname(from) ||
      path.split("/").includes(".git")
    )
      continue;
    mkdirSync(dirname(join(root, path)), { recursive: true });
    renameSync(from, join(root, path));
  }
  await removeTree(finished);
  replaceFile(
    join(folder, "exclude"),
    outputs.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}\n`).join(""),
  );
}

/** What `setup` installed may hold the paths at which it ran, as a Python environment does. */
export function linksToSaved({ dependencies }: Checkout, root: string, home: string): Record<string, string> {
  return dependencies ? { [join(dependencies, "checkout")]: root, [join(dependencies, "home")]: home } : {};
}

/** The lock files in a commit, each with the hash of its contents. */
export async function lockFiles(repository: string, commit: string): Promise<string[]> {
  return items(await trustedGit(repository)(["ls-tree", "-r", "-z", commit])).filter((line) =>
    lockFile.test(line),
  );
}

/** Removes the saved copies that no task is using, and that none has asked for in a week. */
export async function removeOldDependencies(state: State, inUse: (string | undefined)[]): Promise<void> {
  await installing.runExclusive(async () => {
    for (const folder of readdirSync(state.dependencies).map((name) => join(state.dependencies, name))) {
      if (inUse.includes(folder) || Date.now() - statSync(folder).mtimeMs < limits.retention) continue;
      // Without its list, a copy that is only half removed is not taken for a whole one.
      await removeTree(join(folder, "exclude"));
      await removeTree(folder);
    }
  });
}
