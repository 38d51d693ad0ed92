import { hash } from "node:crypto";
import { mkdirSync, openAsBlob, readdirSync, rmSync } from "node:fs";
import { basename, isAbsolute, join, sep } from "node:path";
import { pipeline } from "node:stream/promises";
import { limits } from "../../contract/limits.ts";
import { streamTo, sync } from "../../disk.ts";
import { isRefusal } from "../connection.ts";
import { hiddenPaths } from "../sandbox/visible.ts";
import { ifPresent } from "../state/state.ts";
import { openInside } from "../system/files.ts";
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
  const names = new Set(job.entry.checkout ? [patchName] : []);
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

async function copyOut({ entry, folder, worker }: Job, path: string, target: string): Promise<void> {
  const reach = { folder: entry.checkout?.root ?? folder, hidden: hiddenPaths(worker.config) };
  const file = await openInside(reach, isAbsolute(path) ? path : folder + sep + path, fileBytes);
  try {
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
      await assignment.sideStep((client, options) => client.uploadFile(upload, options));
      rmSync(join(outbox, name));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      problems.push(`${name} could not be attached, and is kept by the worker: ${error.message}`);
    }
  }
  return problems;
}
