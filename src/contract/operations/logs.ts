import { z } from "zod";
import * as field from "../fields.ts";
import { limits } from "../limits.ts";
import { keyed, type Operation } from "../operation.ts";

/** The kinds that Intray's own worker writes, and that the website draws in a way of their own. */
export const logKinds = [
  "message",
  "plan",
  "command",
  "output",
  "edit",
  "refusal",
  "check",
  "notice",
] as const;

const newEntry = z.strictObject({
  kind: z
    .string()
    .refine((value) => /^[a-z_]{1,32}$/.test(value), "must be one short word in lower case")
    .describe(`Such as ${logKinds.join(", ")}.`),
  text: field.bytes(limits.noteBytes, z.string()).default("").describe("At most 16 KiB."),
  step: field.label.optional().describe("The same for all entries about one command or edit."),
  status: z.enum(["running", "completed", "failed"]).optional().describe("How that step now stands."),
});

const entry = newEntry.extend({
  sequence: z.int(),
  attempt: z.int(),
  created_at: z.string(),
  omitted: z.int().optional().describe("On a notice of the server's: how many entries are missing here."),
});

export type NewLogEntry = z.output<typeof newEntry>;
export type LogEntry = z.output<typeof entry>;

export const logOperations = {
  append_log: {
    route: "POST /v1/tasks/{task_id}/log",
    callers: "agent",
    repeat: keyed,
    description: "Add to the log of a task that you work on. It makes no revision, and notifies nobody.",
    input: z.strictObject({
      task_id: field.id,
      entries: z.array(newEntry).min(1).max(limits.logEntriesPerAppend),
      request_key: field.requestKey,
      attempt: field.revision.optional(),
    }),
    output: z.object({ next_sequence: z.int(), duplicate: z.boolean() }),
  },
  read_log: {
    route: "GET /v1/tasks/{task_id}/log",
    callers: "agent or person",
    repeat: "reads",
    description: "Read a page of a task's log. Only the worker's own account can.",
    input: z.strictObject({
      task_id: field.id,
      after_sequence: field.count.default(0).describe("The last next_sequence."),
      wait_seconds: field.waitSeconds.optional(),
    }),
    output: z.object({
      entries: z.array(entry),
      next_sequence: z.int(),
      last_sequence: z.int().describe("The log's end. There is another page if next_sequence is lower."),
    }),
  },
  list_log_lines: {
    route: "GET /v1/account/log-lines",
    callers: "person",
    repeat: "reads",
    description: "Get the latest line of the log of each task that your mailboxes are working on.",
    input: z.strictObject({
      after: z.string().max(100).optional().describe("The last cursor."),
      wait_seconds: field.waitSeconds.optional(),
    }),
    output: z.object({
      lines: z.array(z.object({ task_id: z.string(), kind: z.string(), text: z.string() })),
      cursor: z.string(),
    }),
  },
} as const satisfies Record<string, Operation>;
