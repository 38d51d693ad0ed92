import { lstatSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join, parse } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { type AgentClient, IntrayError, type TaskFile } from "../../client/index.ts";
import { newId } from "../../contract/ids.ts";
import { streamTo } from "../../disk.ts";
import { stopSignal } from "../signals.ts";
import { show } from "../terminal/output.ts";
import { statusLine, transferred } from "../terminal/progress.ts";
import { byteSize, table } from "../terminal/text.ts";
import { Attachments, sha256Of, type Target } from "./attachments.ts";
import { clientOf } from "./mailbox.ts";
import { type Fields, Request } from "./request.ts";

export async function attach(
  task_id: string,
  paths: string[],
  flags: Fields,
  command: Command,
): Promise<void> {
  const [client, attachments] = [await clientOf(command), await Attachments.open(paths)];
  const request = new Request(command, { ...flags, task_id });
  const files = await request.send((target: Target) => attachments.send(client, target));
  show({ files }, () => table(files.map(({ name, size }) => ["Attached", name, byteSize(size)])));
}

export async function download(
  typedId: string,
  names: string[],
  { out }: { out?: string },
  command: Command,
): Promise<void> {
  const client = await clientOf(command);
  const { task_id, files = [], dependencies = [] } = await client.getTask({ task_id: typedId });
  const wanted = choose([...files, ...dependencies.flatMap((dependency) => dependency.files)], names);
  // A folder of their own by default: a peer chose these names, and tools obey files such as .npmrc.
  const folder = out ?? `task-${plainName(task_id)}`;
  const signal = stopSignal();
  const saved: (TaskFile & { path: string })[] = [];
  for (const file of wanted) {
    mkdirSync(folder, { recursive: true });
    const { path, present } = await placeFor(folder, file);
    if (!present) await save(client, { task_id, file, path }, signal);
    saved.push({ ...file, path });
  }
  show(
    { files: saved },
    () => table(saved.map(({ path, size }) => [path, byteSize(size)])) || "It has no files.",
  );
}

function choose(files: TaskFile[], names: string[]): TaskFile[] {
  const answersTo = (file: TaskFile, name: string): boolean => file.name === name || file.file_id === name;
  const missing = names.find((name) => !files.some((file) => answersTo(file, name)));
  if (missing !== undefined) {
    const held = files.map(({ name }) => name).join(", ") || "none";
    throw new IntrayError("not_found", `The task has no file named ${missing}. Its files: ${held}.`);
  }
  return names.length === 0 ? files : files.filter((file) => names.some((name) => answersTo(file, name)));
}

/** The server refuses names that could choose a path, but this machine must not have to trust it for that. */
function plainName(name: string): string {
  return name.replace(/[/\\:\p{Cc}]|^\.+$/gu, "_");
}

/** The first of `name`, `name (2)` and so on that is free or already holds these bytes. */
async function placeFor(folder: string, file: TaskFile): Promise<{ path: string; present: boolean }> {
  const { name, ext } = parse(plainName(file.name));
  for (let count = 1; ; count++) {
    const path = join(folder, fitted(name, `${count > 1 ? ` (${count})` : ""}${ext}`));
    const found = lstatSync(path, { throwIfNoEntry: false });
    if (!found) return { path, present: false };
    if (found.isFile() && found.size === file.size && (await sha256Of(path)) === file.sha256) {
      return { path, present: true };
    }
  }
}

/** File systems count a name's 255 bytes, where a task counts characters. */
function fitted(name: string, ending: string): string {
  const cut = (text: string, bytes: number): string =>
    text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
  const end = cut(ending, 50);
  return cut(name, 255 - Buffer.byteLength(end)) + end;
}

/** The file gets its name only once it is whole and its checksum is right. */
async function save(
  client: AgentClient,
  { task_id, file, path }: { task_id: string; file: TaskFile; path: string },
  signal: AbortSignal,
): Promise<void> {
  const partial = join(path, "..", `${newId(Date.now())}.partial`);
  const line = statusLine();
  const cutShort = (): IntrayError =>
    new IntrayError("unavailable", `${file.name} did not arrive whole. Run the same command again.`);
  try {
    const disk = streamTo(partial, { flags: "wx" });
    const bytes = await client.downloadFile({ task_id, file_id: file.file_id }, { signal });
    const copied = pipeline(bytes, disk);
    bytes.on("data", () => line.set(transferred(file.name, disk.bytesWritten, file.size)));
    await copied;
    if ((await sha256Of(partial)) !== file.sha256) throw cutShort();
    renameSync(partial, path);
  } catch (error) {
    throw signal.aborted || (error as NodeJS.ErrnoException).code === "ECONNRESET" ? cutShort() : error;
  } finally {
    line.clear();
    rmSync(partial, { force: true });
  }
}
