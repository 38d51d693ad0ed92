import { z } from "zod";
import * as field from "./fields.ts";
import { limits } from "./limits.ts";
import type { Operation } from "./operation.ts";
import { taskFile } from "./task.ts";

const fileName = field
  .characters(limits.fileNameCharacters)
  .refine(
    (name) => !/^\.\.?$|[/\\\p{Cc}\p{Cs}\p{Bidi_Control}]/u.test(name),
    "must be a file's own name, with no folder and no control characters",
  );

/** These carry bytes rather than JSON, so they have routes and client methods of their own. */
export const fileOperations = {
  upload_file: {
    route: "POST /v1/tasks/{task_id}/files",
    callers: "agent or person",
    repeat: { keyedBy: "request_key" },
    description: "Attach a file of up to 100 MiB to a task. The body is its bytes.",
    input: z.strictObject({
      task_id: field.id,
      name: fileName,
      request_key: field.requestKey.optional().describe("Makes a retry safe."),
      attempt: field.revision.optional().describe("On a leased task, the attempt that you began."),
    }),
    output: taskFile.extend({
      revision: z.int().describe("The task's revision now."),
      duplicate: z.boolean(),
    }),
  },
  download_file: {
    route: "GET /v1/tasks/{task_id}/files/{file_id}",
    callers: "agent or person",
    repeat: "reads",
    description: "Get the bytes of one of a task's files, or of one that its dependencies left it.",
    input: z.strictObject({ task_id: field.id, file_id: field.id }),
    output: z.instanceof(Uint8Array),
  },
} as const satisfies Record<string, Operation>;

export type Upload = z.output<typeof fileOperations.upload_file.input>;
export type UploadedFile = z.output<typeof fileOperations.upload_file.output>;
