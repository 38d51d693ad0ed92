import { hash } from "node:crypto";
import { constants, mkdirSync, openAsBlob, readdirSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { limits, MiB } from "../../contract/limits.ts";
import { streamTo, sync } from "../../disk.ts";
import { isRefusal } from "../connection.ts";
import { ifPresent } from "../state/state.ts";
import { isInside, realPathFrom } from "../system/paths.ts";
import type { Job } from "./job.ts";

export const patchName = "changes.patch";
export const mostFiles = 20;
const { fileBytes } = limits;

/** Copies the files that an agent names to the outbox, as they are now: all of them, or none and an error. */
export async function stageFiles(job: Job, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  if (paths.length > mostFiles)
    throw new Error(`At most ${mostFiles} files can be attached. Put them in an archive.`);
  const outbox = job.worker.journal.outbox(job.entry);
  const names = new Set(job.entry.worktree ? [patchName] : []);
  mkdirSync(outbox, { recursive: true });
  for (const path of new Set(paths)) {
    try {
      const name = basename(path);
      if (names.has(name)) throw new Error("another attached file has that name");
      names.add(name);
      await copyOut(job, path, join(outbox, name));
    } catch (error) {
      rmSync(outbox, { recursive: true });
      const { code, message } = error as NodeJS.ErrnoException;
      throw new Error(`Cannot attach ${path}: ${code === "ENOENT" ? "there is no such file" : message}.`);
    }
  }
  sync(outbox);
}

async function copyOut({ folder, worker }: Job, path: string, target: string): Promise<void> {
  const locate = (): string => {
    const real = realPathFrom(folder, path);
    if (!isInside(folder, real)) throw new Error("it is outside the workspace");
    if (worker.hidden().some((hidden) => isInside(hidden, real)))
      throw new Error("it is one of the worker's own files");
    return real;
  };
  // Opening a named pipe would otherwise wait for a writer.
  const file = await open(locate(), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    // Looked up again, in case the agent swapped a folder for a link in between.
    const [opened, named] = [await file.stat(), statSync(locate())];
    if (opened.ino !== named.ino || opened.dev !== named.dev) throw new Error("it is being replaced");
    if (!opened.isFile()) throw new Error("it is not an ordinary file");
    if (opened.size > fileBytes) throw new Error(`it is larger than ${fileBytes / MiB} MiB`);
    await pipeline(file.createReadStream({ end: fileBytes }), streamTo(target, { flush: true }));
  } finally {
    await file.close();
  }
}

/** Attaches what is in the outbox. Whatever the server refuses stays there, and the reasons are given. */
export async function uploadOutbox({ assignment, entry, worker }: Job): Promise<string[]> {
  const { taskId: task_id, attempt, mark } = entry;
  const outbox = worker.journal.outbox(entry);
  const problems: string[] = [];
  for (const name of ifPresent(() => readdirSync(outbox)) ?? []) {
    if (assignment.loss) break;
    // The same after a restart, so that a file is never attached twice.
    const request_key = hash("sha256", `${mark} ${name}`);
    const upload = { task_id, name, attempt, request_key, content: await openAsBlob(join(outbox, name)) };
    try {
      await assignment.call((client, options) => client.uploadFile(upload, options));
      rmSync(join(outbox, name));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      problems.push(`${name} could not be attached, and is kept by the worker: ${error.message}`);
    }
  }
  return problems;
}
