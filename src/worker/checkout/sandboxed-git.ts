import { join } from "node:path";
import type { Job } from "../tasks/job.ts";
import { type Git, gitBy, withoutUserSettings } from "./git.ts";

/** Git for a repository whose settings, hooks and links may all be an agent's. It has no network. */
export function sandboxedGit(
  job: Job,
  checkout: { root: string; objects?: string[] },
  cwd = checkout.root,
): Git {
  const bounds = { scratch: job.scratch, read: checkout.objects, write: [checkout.root] };
  const env = { ...withoutUserSettings, GIT_DIR: join(cwd, ".git"), GIT_WORK_TREE: cwd };
  return gitBy(cwd, (program) =>
    job.worker.sandbox.start(job.family.branch(), { ...program, env: { ...env, ...program.env } }, bounds),
  );
}
