import { IntrayError } from "../../contract/errors.ts";
import { metDependencies } from "../../core/chains.ts";
import type { Actor, AttachedFile, Task } from "../../core/task.ts";
import { readChunks } from "../../store/files/files.ts";
import type { Call } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { readTask } from "../tasks/reads.ts";

export async function downloadFile(
  services: Services,
  { caller, share }: Call<Actor>,
  taskId: string,
  fileId: string,
): Promise<{ file: AttachedFile; bytes: AsyncIterable<Uint8Array> }> {
  share.count("transfers");
  const file = await fileOf(services, await readTask(services, caller, taskId), fileId);
  return { file, bytes: readChunks(services.store, file.id, file.size) };
}

async function fileOf({ contents }: Services, task: Task, fileId: string): Promise<AttachedFile> {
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
