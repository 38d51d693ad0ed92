import { IntrayError } from "../../contract/errors.ts";
import { metDependencies } from "../../core/chains.ts";
import type { Actor, AttachedFile, Task } from "../../core/task.ts";
import { readChunks } from "../../store/files/files.ts";
import type { Services } from "../services.ts";
import { readTask } from "../tasks/reads.ts";
import { leavingNoGarbage } from "./garbage.ts";

export async function downloadFile(
  services: Services,
  actor: Actor,
  taskId: string,
  fileId: string,
): Promise<{ file: AttachedFile; bytes: AsyncIterable<Uint8Array> }> {
  const file = await findFile(services, await readTask(services, actor, taskId), fileId);
  return { file, bytes: leavingNoGarbage(readChunks(services.store, file.id, file.size)) };
}

async function findFile({ contents }: Services, task: Task, fileId: string): Promise<AttachedFile> {
  const among = (files?: AttachedFile[]): AttachedFile | undefined => files?.find(({ id }) => id === fileId);
  let file = among(task.files);
  for (const dependency of metDependencies(task))
    file ??= among((await contents.outcomeOf(dependency)).files);
  if (file) return file;
  throw new IntrayError(
    "not_found",
    "This task has no file with that id. Check it against the task's files.",
  );
}
