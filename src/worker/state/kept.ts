import { existsSync, lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sync } from "../../disk.ts";
import { execute, makeAccessible, removeTree } from "../system/files.ts";
import { type Entry, nameOf } from "./journal.ts";
import { readRecord, readRecords, type State, writeRecord } from "./state.ts";

/** Work that did not reach the server or a branch, left for a person. */
export interface Kept {
  task_id: string;
  title: string;
  reason: string;
  folder: string;
  /** When it will be deleted. Without this it stays until a person deletes it. */
  until?: string;
}

export class KeptWork {
  constructor(private readonly state: State) {}

  /** A person dismisses one by deleting its folder. */
  list(): Kept[] {
    return readRecords<Kept>(this.state.kept).filter(({ folder }) => existsSync(folder));
  }

  /** Sets aside the files that could not be sent, and the result if there is one. Gives the folder. */
  addOutcome(entry: Entry, outbox: string, reason: string, result?: string): string {
    const folder = this.record(entry, reason);
    if (result) writeFileSync(join(folder, "result.txt"), result, { flush: true });
    if (existsSync(outbox)) renameSync(outbox, join(folder, "files"));
    sync(folder);
    return folder;
  }

  /** Sets a checkout aside, for `lifetime` if that is given. Gives its new path. */
  async addCheckout(entry: Entry, root: string, reason: string, lifetime?: number): Promise<string> {
    // This comes first because it needs no space, and on a full disk the checkout stays where it is.
    if (existsSync(root)) await disarmRepositories(root);
    const target = join(this.record(entry, reason, lifetime), "checkout");
    if (!existsSync(root)) return target;
    // An attempt that went on after a late comment sets a second checkout aside.
    if (existsSync(target)) renameSync(target, `${target}-${Date.now()}`);
    renameSync(root, target);
    return target;
  }

  async removeExpired(): Promise<void> {
    for (const { folder, until } of readRecords<Kept>(this.state.kept)) {
      if (until && Date.parse(until) < Date.now()) await removeTree(folder);
      if (!existsSync(folder)) rmSync(`${folder}.json`, { force: true });
    }
  }

  private record(entry: Entry, reason: string, lifetime?: number): string {
    const folder = join(this.state.kept, nameOf(entry));
    const earlier = readRecord<Kept>(`${folder}.json`);
    mkdirSync(folder, { recursive: true });
    writeRecord(`${folder}.json`, {
      task_id: entry.taskId,
      title: entry.title,
      reason:
        earlier && !earlier.reason.includes(reason)
          ? `${earlier.reason} ${reason}`
          : (earlier?.reason ?? reason),
      folder,
      until:
        lifetime && (!earlier || earlier.until) ? new Date(Date.now() + lifetime).toISOString() : undefined,
    } satisfies Kept);
    return folder;
  }
}

/** A shell's prompt or an editor runs git in any repository that it sees, and git runs what the agent configured. */
async function disarmRepositories(root: string): Promise<void> {
  await makeAccessible(root);
  // Latin-1 carries any file name through unchanged.
  const options = { encoding: "latin1", maxBuffer: Number.POSITIVE_INFINITY } as const;
  const { stdout } = await execute("find", [root, "-depth", "-iname", ".git", "-print0"], options);
  const bytes = (path: string): Buffer => Buffer.from(path, "latin1");
  for (const path of stdout.split("\0").filter(Boolean)) {
    let target = `${path}-of-the-agent`;
    while (lstatSync(bytes(target), { throwIfNoEntry: false })) target += "_";
    renameSync(bytes(path), bytes(target));
  }
}
