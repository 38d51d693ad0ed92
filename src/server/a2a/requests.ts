import { z } from "zod";
import * as field from "../../contract/fields.ts";
import { KiB, limits } from "../../contract/limits.ts";
import { part } from "../../contract/parts.ts";
import { type State, states } from "../../contract/statuses.ts";
import { textOf } from "../../core/content.ts";
import { stateNames } from "./views.ts";

// What A2A 1.0 clients send. Unknown fields are dropped, as the protocol asks, so that newer clients work.

/** ProtoJSON allows both alphabets of base64, with or without padding. */
function standardBase64(raw: unknown): unknown {
  if (typeof raw !== "string") return raw ?? undefined;
  const padding = "=".repeat(-raw.length & 3);
  return raw.replaceAll("-", "+").replaceAll("_", "/") + padding;
}

/** Hidden from `parse`, which treats empty values as omitted and so would drop empty data or an empty file. */
const sentPart = field.anyObject
  .transform(({ text, data, url, raw, filename, mediaType, metadata }): unknown => ({
    text: text ?? undefined,
    data: (text ?? url ?? raw) === undefined ? data : (data ?? undefined),
    url: url ?? undefined,
    raw: standardBase64(raw),
    filename: filename || undefined,
    mediaType: mediaType || undefined,
    metadata: metadata ?? undefined,
  }))
  .pipe(part);

const parts = z
  .array(sentPart)
  .min(1)
  .max(limits.partsPerList)
  .refine((all) => all.some(({ text }) => text === undefined || /\S/.test(text)), "may not all be blank")
  .refine(
    (all) => Buffer.byteLength(textOf(all)) <= limits.requestBytes,
    `may hold at most ${limits.requestBytes / KiB} KiB of text. Send the rest as a file`,
  );

/** Any text is accepted, so that a malformed id gets the same "not found" as an unknown one. */
const taskId = z.string().trim().toLowerCase();
const name = field.characters(limits.titleCharacters);
const historyLength = field.count.optional();
const headerValue = z
  .string()
  .regex(/^[\x20-\x7e]{1,4096}$/, "must be at most 4,096 printable ASCII characters");

const pushConfig = z.object({
  id: field.label.optional(),
  url: field.characters(limits.urlCharacters),
  token: headerValue.optional(),
  authentication: z
    .object({
      scheme: z.string().regex(/^[\w!#$%&'*+.^`|~-]{1,100}$/, "must be an HTTP scheme, such as Bearer"),
      credentials: headerValue.optional(),
    })
    .optional(),
});

export type PushConfig = z.output<typeof pushConfig>;

const stateByName = new Map<string, State | undefined>([
  ...states.map((state) => [stateNames[state], state] as const),
  ["TASK_STATE_UNSPECIFIED", undefined],
]);

export const requests = {
  send: z.object({
    message: z.object({
      messageId: field.requestKey,
      role: z.literal("ROLE_USER", "must be the user's: ROLE_USER, or user in A2A 0.3"),
      parts,
      taskId: taskId.optional(),
      contextId: name.optional(),
      metadata: field.metadata.optional(),
    }),
    configuration: z
      .object({
        returnImmediately: z.boolean().optional(),
        historyLength,
        taskPushNotificationConfig: pushConfig.optional(),
      })
      .optional(),
    metadata: field.metadata.optional(),
  }),
  task: z.object({ id: taskId, historyLength }),
  list: z.object({
    contextId: name.optional(),
    status: z
      .enum([...stateByName.keys()])
      .transform((sent) => stateByName.get(sent))
      .optional(),
    statusTimestampAfter: field.time.optional(),
    pageSize: z.int().min(1).max(limits.taskPage).default(50),
    pageToken: z
      .string()
      .regex(/^\d{1,15}-[0-9a-f]{32}$/, "must be the nextPageToken of an earlier page")
      .optional(),
    historyLength: field.count.default(0),
    includeArtifacts: z.boolean().default(false),
  }),
  setPush: pushConfig.extend({ taskId }),
  getPush: z.object({ taskId, id: z.string().optional() }),
  listPushes: z.object({ taskId }),
  deletePush: z.object({ taskId, id: z.string() }),
};

export type Request<Name extends keyof typeof requests> = z.output<(typeof requests)[Name]>;

export type TaskPushConfig = PushConfig & { taskId: string };
