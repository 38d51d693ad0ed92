import { createHash } from "node:crypto";
import { accessSync, constants, createReadStream, openAsBlob, type Stats, statSync } from "node:fs";
import { basename } from "node:path";
import type { AgentClient, TaskFile } from "../../client/index.ts";
import { limits } from "../../contract/limits.ts";
import type { WrittenTask } from "../../contract/task.ts";
import { unreadable } from "../input.ts";
import { mistake } from "../terminal/failure.ts";
import { statusLine, transferred } from "../terminal/progress.ts";
import { byteSize } from "../terminal/text.ts";

export interface Target {
  task_id: string;
  attempt?: number;
}

interface Attachment {
  name: string;
  content: Blob;
  sha256: string;
}

export async function sha256Of(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

/** Files to send. All are checked before anything is changed on the server. */
export class Attachments {
  private constructor(private readonly files: Attachment[]) {}

  static async open(paths: string[]): Promise<Attachments> {
    if (paths.length > limits.filesPerTask)
      throw mistake(`A task holds at most ${limits.filesPerTask} files.`);
    const twice = paths.map((path) => basename(path)).find((name, index, all) => all.indexOf(name) < index);
    if (twice) throw mistake(`Two of the files are named ${twice}. Rename one.`);
    for (const path of paths) checkFit(path);
    const files = paths.map(async (path) => ({
      name: basename(path),
      content: await openAsBlob(path),
      sha256: await sha256Of(path),
    }));
    return new Attachments(await Promise.all(files));
  }

  /** Skips what this mailbox has already attached, so that running a command again adds nothing. */
  async send(client: AgentClient, { task_id, attempt }: Target): Promise<TaskFile[]> {
    const [task, { mailbox_id }] = await Promise.all([client.getTask({ task_id }), client.getMailbox()]);
    const role = task.requester_id === mailbox_id ? "requester" : "worker";
    const own = task.files?.filter(
      ({ uploaded_by }) => uploaded_by === role || task.requester_id === task.worker_id,
    );
    const line = statusLine();
    const sent: TaskFile[] = [];
    try {
      for (const { name, content, sha256 } of this.files) {
        const latest = own?.findLast((file) => file.name === name);
        const onProgress = (bytes: number): void => line.set(transferred(name, bytes, content.size));
        sent.push(
          latest?.sha256 === sha256
            ? latest
            : await client.uploadFile({ task_id, name, content, attempt }, { onProgress }),
        );
      }
    } finally {
      line.clear();
    }
    return sent;
  }

  /** Sends the files that a new task waits for, and gives the task as it then is. */
  async release(client: AgentClient, created: WrittenTask): Promise<WrittenTask> {
    const { task_id, applied_revision, duplicate } = created;
    await this.send(client, { task_id }).catch((error: Error) => {
      error.message += ` Task ${task_id} was made, and waits for its files: use \`task attach\` or \`task cancel\`.`;
      throw error;
    });
    const { events: _, ...task } = await client.getTask({ task_id });
    return { ...task, applied_revision, duplicate };
  }
}

function checkFit(path: string): void {
  let found: Stats;
  try {
    accessSync(path, constants.R_OK);
    found = statSync(path);
  } catch (error) {
    throw unreadable(path, error as Error);
  }
  if (!found.isFile()) throw mistake(`${path} is not a regular file. To send a folder, pack it into one.`);
  if (found.size > limits.fileBytes) {
    throw mistake(
      `${path} is ${byteSize(found.size)}, and a file may be at most ${byteSize(limits.fileBytes)}.`,
    );
  }
}
