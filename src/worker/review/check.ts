import { join, relative } from "node:path";
import { KiB } from "../../contract/limits.ts";
import type { Check } from "../../contract/task.ts";
import { type Checkout, checkOut } from "../checkout/checkout.ts";
import { linksToSaved, lockFiles } from "../checkout/dependencies.ts";
import { copyTree, removeTree } from "../system/files.ts";
import { paragraphs, tail } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import { runProjectCommand } from "../tasks/project-command.ts";

/** Few enough that they fit a check's 4 KiB at three bytes a character. */
const outputCharacters = (4 * KiB) / 3 - 2;

/**
 * Runs the project's check, if it has one, on a fresh checkout of a commit. Nothing that the agent left in its
 * own folders can make the check pass.
 */
export async function runCheck(job: Job, checkout: Checkout, commit: string): Promise<Check | undefined> {
  const { check: command, setup } = job.worker.config;
  if (!command) return undefined;
  const { repository, origin, dependencies } = checkout;
  const folder = join(job.worker.state.tasks, job.entry.place, "check");
  const [root, home, scratch] = [join(folder, "checkout"), join(folder, "home"), join(job.scratch, "check")];
  try {
    await removeTree(folder);
    const read = await checkOut(checkout, commit, root);
    if (dependencies) await copyTree(join(dependencies, "home"), home);
    const cwd = join(root, relative(checkout.root, checkout.folder));
    const where = { cwd, home, scratch, read, write: [root], links: linksToSaved(checkout, root, home) };

    // The saved dependencies are those of the owner's lock files, which the agent may have changed.
    const locksAt = async (at: string): Promise<string> => String(await lockFiles(repository, at));
    const installed =
      setup && (await locksAt(origin)) !== (await locksAt(commit))
        ? await runProjectCommand(job, { ...where, command: setup, kind: "command" })
        : undefined;
    const { status, how, output } =
      installed && installed.status !== 0
        ? { ...installed, how: `could not run, because the setup command ${installed.how}` }
        : await runProjectCommand(job, { ...where, command, kind: "check" });
    return {
      command,
      commit,
      status: status === 0 ? "passed" : "failed",
      output: tail(paragraphs(output, status !== 0 && `It ${how}.`), Math.floor(outputCharacters)),
    };
  } finally {
    await Promise.all([folder, scratch].map(removeTree));
  }
}
