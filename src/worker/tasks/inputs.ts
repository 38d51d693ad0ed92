import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { TaskFile } from "../../client/index.ts";
import { unavailable } from "../../contract/errors.ts";
import { streamTo } from "../../disk.ts";
import type { Job } from "./job.ts";

/** What another task left for this one. */
export interface Handover {
  task_id: string;
  result?: string;
  files?: TaskFile[];
}

/** The same, once it is on disk. */
export interface Received {
  taskId: string;
  result?: { text: string; path: string };
  files: string[];
}

export interface Inputs {
  files: string[];
  dependencies: Received[];
}

/** File systems allow 255 bytes, and the server 255 characters. */
const nameBytes = 200;

/** Puts all that came with the task in its inputs folder. Files that are there already are left alone. */
export async function fetchInputs(job: Job): Promise<Inputs> {
  const { task_id, files = [], parts, dependencies = [] } = job.task;
  const folder = job.worker.journal.inputs(job.entry);
  const sent = files.filter(({ uploaded_by }) => uploaded_by === "requester");
  const inputs: Inputs = { files: await download(job, task_id, sent, folder), dependencies: [] };
  if (parts) inputs.files.push(write(join(folder, "parts.json"), JSON.stringify(parts)));
  for (const dependency of dependencies) {
    // The worker cannot read a dependency itself, so its files come by way of this task.
    inputs.dependencies.push(await receive(job, "dependencies", dependency, task_id));
  }
  return inputs;
}

export async function receive(
  job: Job,
  kind: "dependencies" | "subtasks",
  { task_id: taskId, result: text, files = [] }: Handover,
  source = taskId,
): Promise<Received> {
  const folder = join(job.worker.journal.inputs(job.entry), kind, taskId);
  const result = text === undefined ? undefined : { text, path: write(join(folder, "result.txt"), text) };
  return { taskId, result, files: await download(job, source, files, folder) };
}

function write(path: string, text: string): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

async function download(job: Job, task_id: string, files: TaskFile[], folder: string): Promise<string[]> {
  const taken = new Set<string>();
  const paths: string[] = [];
  for (const { file_id, name } of files) {
    const path = join(folder, "files", localName(name, taken));
    paths.push(path);
    if (existsSync(path)) continue;
    mkdirSync(dirname(path), { recursive: true });
    const partial = join(folder, file_id);
    await job.worker.connection.call(job.signal, async (client, options) => {
      const bytes = await client.downloadFile({ task_id, file_id }, options);
      await pipeline(bytes, streamTo(partial)).catch((error) => {
        throw error.code === "ECONNRESET" ? unavailable("A download was cut off.") : error;
      });
    });
    renameSync(partial, path);
  }
  return paths;
}

/** A name that cannot choose a path, and that differs from the others even where case does not count. */
function localName(name: string, taken: Set<string>): string {
  const characters = [...name.replace(/[/\0]|^\.\.?$/g, "_")];
  while (Buffer.byteLength(characters.join("")) > nameBytes) characters.shift();
  for (let copy = 1; ; copy++) {
    const local = (copy > 1 ? `${copy}-` : "") + characters.join("");
    const folded = local.normalize().toLowerCase();
    if (taken.has(folded)) continue;
    taken.add(folded);
    return local;
  }
}
