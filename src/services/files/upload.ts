import { createHash } from "node:crypto";
import { IntrayError } from "../../contract/errors.ts";
import type { Upload, UploadedFile } from "../../contract/files.ts";
import { newId } from "../../contract/ids.ts";
import { limits, MINUTE, MiB } from "../../contract/limits.ts";
import type { Command } from "../../core/commands.ts";
import { decide } from "../../core/lifecycle.ts";
import type { AttachedFile } from "../../core/task.ts";
import type { Transaction } from "../../store/engines/engine.ts";
import { chargeFileBytes, chunkBytes, insertChunk } from "../../store/files/files.ts";
import { storedKey } from "../../store/tasks/events.ts";
import type { Call, Caller } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { fileView } from "../tasks/views.ts";
import { applyCommand, currentTask, replay, requestKey, situation } from "../tasks/writes.ts";
import { discardFile } from "./discard.ts";
import { leavingNoGarbage } from "./garbage.ts";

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
  const file = { id: newId(services.clock.now()), name, size: body.size ?? 0, sha256: "" };
  const command: Command = { action: "attach", attempt, file };
  const room = await begin(services, actor, upload, command);
  try {
    Object.assign(file, await receive(services, file.id, body, room));
    await call.reauthenticate();
    const spent = request_key
      ? requestKey(services, actor, request_key, ["attach", upload, file.sha256])
      : undefined;
    const { task, appliedRevision, duplicate } = await services.commits.submit({
      async run(batch) {
        const earlier = await replay(batch, actor, spent);
        if (earlier) return earlier;
        await checkKept(batch.transaction, file.id);
        const outcome = await applyCommand(services, batch, await currentTask(batch, task_id), {
          actor,
          command,
          spent,
        });
        await batch.transaction.update("files", [{ id: file.id, discard_at: null }]);
        return outcome;
      },
    });
    const attached = task.files?.find(({ revision }) => revision === appliedRevision) as AttachedFile;
    return { ...fileView(attached), revision: task.revision, duplicate };
  } finally {
    // This leaves an attached file alone. If it fails, the sweeper does it later.
    await discardFile(services, file.id).catch(() => {});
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
    async run(batch) {
      if (request_key && (await batch.receipts.get(storedKey(batch.vault, actor.id, request_key))))
        return undefined;
      const task = await currentTask(batch, task_id);
      const around = await situation(services, batch, actor, task.requester);
      decide(task, command, around);
      const room = { accountId: task.requester.accountId, quota: around.plan.file_bytes };
      checkQuota((await chargeFileBytes(batch.transaction, room.accountId, 0)) + size, room);
      await batch.transaction.insert("files", [
        { id, task_id, account_id: room.accountId, size: 0, discard_at: batch.uptime + longestSilence },
      ]);
      return room;
    },
  });
}

async function receive(
  { store, clock }: Services,
  id: string,
  body: Body,
  room?: Room,
): Promise<{ size: number; sha256: string }> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const block of inBlocks(leavingNoGarbage(body.bytes))) {
    const first = size / chunkBytes;
    size += block.length;
    checkSize(size);
    hash.update(block);
    if (!room) continue;
    await store.write(async (transaction) => {
      await checkKept(transaction, id);
      checkQuota(await chargeFileBytes(transaction, room.accountId, block.length), room);
      await transaction.update("files", [{ id, size, discard_at: clock.time().uptime + longestSilence }]);
      for (let start = 0, position = first; start < block.length; start += chunkBytes, position++) {
        const bytes = store.vault.sealBytes(
          ["file_chunks", id, position],
          block.subarray(start, start + chunkBytes),
        );
        await insertChunk(transaction, { file_id: id, position, bytes });
      }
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

async function checkKept({ db }: Transaction, id: string): Promise<void> {
  const kept = await db
    .selectFrom("files")
    .select("id")
    .where("id", "=", id)
    .where("discard_at", ">", 0)
    .execute();
  if (kept.length === 0)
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
