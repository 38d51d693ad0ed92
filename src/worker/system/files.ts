import { execFile } from "node:child_process";
import { constants, statSync } from "node:fs";
import { type FileHandle, mkdir, open, rm } from "node:fs/promises";
import { promisify } from "node:util";
import { MiB } from "../../contract/limits.ts";
import { isInside, realPathFrom } from "./paths.ts";

export const execute = promisify(execFile);

/** Where an agent's files may be read from. */
export interface Reach {
  folder: string;
  hidden?: string[];
}

/** Opens a file that an agent named or wrote. No link or trick of timing makes it a file elsewhere. */
export async function openInside(
  { folder, hidden = [] }: Reach,
  path: string,
  mostBytes: number,
): Promise<FileHandle> {
  const locate = (): string => {
    const real = realPathFrom(folder, path);
    if (!isInside(folder, real)) throw new Error("it is outside the workspace");
    if (hidden.some((secret) => !isInside(secret, folder) && isInside(secret, real)))
      throw new Error("it is hidden from agents");
    return real;
  };
  // Opening a named pipe would otherwise wait for a writer.
  const file = await open(locate(), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    // The path is looked up again, in case the agent swapped a folder for a link in between.
    const [opened, named] = [await file.stat(), statSync(locate())];
    if (opened.ino !== named.ino || opened.dev !== named.dev) throw new Error("it is being replaced");
    if (!opened.isFile()) throw new Error("it is not an ordinary file");
    if (opened.size > mostBytes) throw new Error(`it is larger than ${mostBytes / MiB} MiB`);
    return file;
  } catch (error) {
    await file.close();
    throw error;
  }
}

/** The text of such a file, or undefined if it is missing or may not be read. */
export async function readInside(reach: Reach, path: string, mostBytes: number): Promise<string | undefined> {
  const file = await openInside(reach, path, mostBytes).catch(() => undefined);
  return file?.readFile("utf8").finally(() => file.close());
}

/** Copies a folder's contents, links as links. `cp` is many times faster at this than Node. */
export async function copyTree(from: string, to: string): Promise<void> {
  await mkdir(to, { recursive: true });
  await execute("cp", ["-a", `${from}/.`, to]);
}

/** Lets the worker enter and change every folder in a tree. It follows no link, and leaves files' times alone. */
export async function makeAccessible(folder: string): Promise<void> {
  await execute("find", [folder, "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]);
}

/** Removes a folder even if it holds read-only ones, as Go's module cache does. */
export async function removeTree(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 2 });
  await remove().catch(async () => {
    await makeAccessible(path);
    await remove();
  });
}
