import { createHash } from "node:crypto";
import { IntrayError } from "../../contract/errors.ts";
import type { Upload, UploadedFile } from "../../contract/files.ts";
import { newId } from "../../contract/ids.ts";
import { limits, MINUTE, MiB } from "../../contract/limits.ts";
import type { Command } from "../../core/commands.ts";
import { decide } from "../../core/lifecycle.ts";
import type { AttachedFile } from "../../core/task.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import type { Transaction } from "../../store/engines/engine.ts";
import {
  appendToFile,
  beginFile,
  chunkBytes,
  fileBytesOf,
  isBeingUploaded,
  keepFile,
} from "../../store/files/files.ts";
import { storedKey } from "../../store/tasks/events.ts";
import type { Call, Caller } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { fileView } from "../tasks/views.ts";
import { applyCommand, currentTask, keyOfRequest, replay, situation } from "../tasks/writes.ts";
import { discardFile } from "./discard.ts";

export interface Body {
  bytes: AsyncIterable<Uint8Array>;
  /** What the sender says is coming, so that a file that cannot fit is refused before it is sent. */
  size?: number;
}

/** The account that an upload counts against, and that account's quota. */
interface Room {
  accountId: string;
  quota: number;
}

/** An upload that is silent for this long was cut off by a crash, and is swept away. */
const longestSilence = 20 * MINUTE;

/** Stores the bytes as they arrive, and attaches them to the task only once they are all on disk. */
export async function uploadFile(
  services: Services,
  upload: Upload,
  body: Body,
  call: Call<Caller>,
): Promise<UploadedFile> {
  const { task_id, name, request_key, attempt } = upload;
  const actor = call.caller;
  const lane = laneOf(actor);
  call.share.count("transfers");
  const file = { id: newId(services.clock.now()), name, size: body.size ?? 0, sha256: "" };
  const command: Command = { action: "attach", attempt, file };
  const room = await begin(services, actor, upload, command);
  try {
    Object.assign(file, await receive(services, lane, file.id, body, room));
    await call.reauthenticate();
    const key = request_key
      ? keyOfRequest(services, actor, request_key, ["attach", upload, file.sha256])
      : undefined;
    const { task, appliedRevision, duplicate } = await services.commits.submit({
      lane,
      async run(batch) {
        const earlier = await replay(batch, actor, key);
        if (earlier) return earlier;
        await checkKept(batch.transaction, file.id);
        const outcome = await applyCommand(services, batch, await currentTask(batch, task_id), {
          actor,
          command,
          key,
        });
        await keepFile(batch.transaction, file.id);
        return outcome;
      },
    });
    const attached = task.files?.find(({ revision }) => revision === appliedRevision) as AttachedFile;
    return { ...fileView(attached), revision: task.revision, duplicate };
  } finally {
    // This leaves an attached file alone. If it fails, the sweeper does it later.
    await discardFile(services, lane, file.id).catch(() => {});
  }
}

/** Refuses now what would be refused at the end. Gives undefined for a retry, whose bytes need only be compared. */
function begin(
  services: Services,
  actor: Caller,
  { task_id, request_key }: Upload,
  command: Command,
): Promise<Room | undefined> {
  const { id, size } = command.file as AttachedFile;
  checkSize(size);
  return services.commits.submit({
    lane: laneOf(actor),
    async run(batch) {
      batch.budget.useUp();
      if (request_key && (await batch.receipts.get(storedKey(batch.vault, actor.id, request_key))))
        return undefined;
      const task = await currentTask(batch, task_id);
      const around = await situation(services, batch, actor, task.requester);
      decide(task, command, around);
      const room = { accountId: task.requester.accountId, quota: around.plan.file_bytes };
      checkQuota((await fileBytesOf(batch.transaction, room.accountId)) + size, room);
      await beginFile(batch.transaction, task_id, {
        id,
        accountId: room.accountId,
        discardAt: batch.uptime + longestSilence,
      });
      return room;
    },
  });
}

async function receive(
  { commits }: Services,
  lane: string,
  id: string,
  body: Body,
  room?: Room,
): Promise<{ size: number; sha256: string }> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const block of inBlocks(body.bytes)) {
    const offset = size;
    size += block.length;
    checkSize(size);
    hash.update(block);
    if (!room) continue;
    await commits.submit({
      lane,
      async run({ transaction, vault, uptime }) {
        const [used] = await Promise.all([
          fileBytesOf(transaction, room.accountId),
          checkKept(transaction, id),
        ]);
        checkQuota(used + block.length, room);
        const file = { id, accountId: room.accountId, discardAt: uptime + longestSilence };
        await appendToFile(transaction, vault, file, { offset, block });
      },
    });
  }
  return { size, sha256: hash.digest("hex") };
}

/** Regroups a stream into blocks of whole chunks, each worth a sync. One buffer serves them all. */
async function* inBlocks(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const block = Buffer.allocUnsafe(4 * chunkBytes);
  let filled = 0;
  for await (let piece of bytes) {
    while (piece.length > 0) {
      const taken = piece.subarray(0, block.length - filled);
      block.set(taken, filled);
      filled = (filled + taken.length) % block.length;
      piece = piece.subarray(taken.length);
      if (filled === 0) yield block;
    }
  }
  if (filled > 0) yield block.subarray(0, filled);
}

async function checkKept(transaction: Transaction, id: string): Promise<void> {
  if (!(await isBeingUploaded(transaction, id)))
    throw new IntrayError("invalid_argument", "The upload stalled for too long. Send the file again.");
}

function checkSize(size: number): void {
  if (size > limits.fileBytes)
    throw new IntrayError("too_large", `A file may be at most ${limits.fileBytes / MiB} MiB.`);
}

function checkQuota(used: number, { quota }: Room): void {
  if (used <= quota) return;
  throw new IntrayError(
    "task_account_storage_limit",
    `This file does not fit in the requester's ${quota} bytes of file storage. Its owner can delete ` +
      "finished tasks, or ask the operator for a larger plan.",
  );
}
