import { z } from "zod";
import * as field from "./fields.ts";
import { KiB } from "./limits.ts";
import { part } from "./parts.ts";
import { actions, roles, states, statuses } from "./statuses.ts";

export const approval = z.object({
  id: z.string(),
  summary: z.string().describe("The exact proposal."),
  status: z.enum(["pending", "approved", "declined", "withdrawn"]),
  note: z.string().nullable().describe("What the person wrote with their decision."),
  decided_at: z.string().nullable(),
  file_ids: z.array(z.string()).optional().describe("The files that the task had when this was asked for."),
});

export const question = z.object({
  text: z.string(),
  options: z.array(z.string()),
  answer: z.string().nullable(),
});

export const taskError = z.object({ code: z.string(), message: z.string(), data: z.unknown().optional() });

export const taskFile = z.object({
  file_id: z.string(),
  name: z.string(),
  size: z.int(),
  sha256: z.string(),
  uploaded_by: z.enum(["requester", "worker"]),
});

/** Each figure is there only if the agent reported it. */
export const usage = z.strictObject({
  input_tokens: z.int().min(0).max(1e13).optional(),
  output_tokens: z.int().min(0).max(1e13).optional(),
  cost_usd: z.number().min(0).max(1e7).optional(),
});

export const check = z.strictObject({
  command: field.bytes(4 * KiB),
  status: z.enum(["passed", "failed"]),
  commit: field.commit.optional().describe("The commit that it ran on."),
  output: field
    .bytes(4 * KiB, z.string())
    .optional()
    .describe("The end of what it printed."),
});

const comment = z.object({
  text: z.string(),
  created_at: z.string(),
  revision: z.int(),
  actor: z.enum(["requester", "owner"]),
});

const taskSummary = z.object({
  task_id: z.string(),
  requester_id: z.string(),
  worker_id: z.string(),
  status: z.enum(statuses),
  state: z.enum(states),
  revision: z.int(),
  title: z.string(),
  note: z.string().nullable(),
  progress: z.int(),
  attempt: z.int(),
  max_attempts: z.int(),
  created_at: z.string(),
  updated_at: z.string(),
  expires_at: z.string().nullable().describe("A default deadline moves later while the task waits."),
  default_deadline: z
    .enum(["running", "paused"])
    .optional()
    .describe("Set if nobody chose expires_at. It is paused while the task waits for a person or a task."),
  erases_at: z.string().nullable().describe("When the plan erases it. Null if it stays until it is deleted."),
  held: z.literal(true).optional().describe("After a restore: no work on it until its owner releases it."),
  url: z.string().describe("The task's page, where a person decides."),
  approval: approval.optional(),
  question: question.optional(),
  error: taskError.optional(),
  context_id: z.string().optional(),
  message_id: z.string().optional().describe("The id of the A2A message that made it."),
  depends_on: z.array(z.string()).optional(),
  awaits_files: z.int().optional().describe("It is blocked until it has this many files."),
  parent_id: z.string().optional(),
  begun_by: z
    .object({ mailbox_id: z.string(), label: z.string(), task_id: z.string() })
    .optional()
    .describe("On a subtask: the requester and the task at the top of its tree."),
  follow_up_to: z.string().optional(),
  retry_of: z.string().optional(),
  retried_as: z.string().optional().describe("The latest task that repeats this one."),
  project: z.string().optional(),
  merge: z.literal(true).optional().describe("Its worker is to end with a proposal to merge."),
  branch: z.string().optional().describe("Where the worker left its commits."),
  commit: z.string().optional().describe("The last of those commits."),
  check: check.optional().describe("What the worker itself found by running the project's check."),
  usage: usage.optional(),
  lease_expires_at: z.string().optional(),
  unconfirmed: z.literal(true).optional().describe("Cancelled without word that the worker stopped."),
  edited_by: z.array(z.string()).optional().describe("The mailboxes that edited the title or request."),
  finished_by: z.string().optional().describe("Who ended it, if not its requester, worker or the server."),
});

export const task = taskSummary.extend({
  request: z.string(),
  parts: z.array(part).optional().describe("Input other than text."),
  metadata: z.record(z.string(), z.unknown()).optional(),
  files: z.array(taskFile).optional(),
  comments: z.array(comment).optional(),
  dependencies: z
    .array(
      z.object({
        task_id: z.string(),
        result: z.string().optional(),
        files: z.array(taskFile),
        request: z
          .string()
          .optional()
          .describe("Only if one account owns its requester and this task's worker."),
        ...taskSummary.pick({ project: true, branch: true, commit: true }).shape,
      }),
    )
    .optional()
    .describe("What the tasks in depends_on produced, once all have completed."),
  result: z.string().optional(),
  damaged: z.literal(true).optional().describe("Some of its text is damaged in the database."),
  artifacts: z
    .array(
      z.object({
        label: z.string(),
        url: z.string().optional(),
        parts: z.array(part).optional(),
      }),
    )
    .optional(),
});

const signature = z.object({
  passkey_id: z.string(),
  public_key: z.string().describe("COSE, in base64url like the fields that follow."),
  authenticator_data: z.string(),
  client_data_json: z.string(),
  signature: z.string(),
});

const taskEvent = z.object({
  revision: z.int(),
  actor: z.enum(roles),
  actor_id: z.string().nullable().describe("The mailbox or account that acted; null for the server."),
  action: z.enum(actions),
  status: z.enum(statuses),
  note: z.string().nullable(),
  progress: z.int(),
  attempt: z.int(),
  created_at: z.string(),
  approval: approval
    .pick({ id: true, status: true })
    .optional()
    .describe("The approval that this revision asked for, decided or withdrew."),
  signature: signature.optional().describe("The passkey assertion that came with a decision."),
  earlier: z
    .object({ title: z.string().optional(), request: z.string().optional() })
    .optional()
    .describe("The text that an edit replaced."),
  notification: z
    .object({
      stage: z.enum(["none", "stored", "accepted", "failing"]),
      message_id: z.string().nullable(),
      webhooks: z.array(
        z.object({
          subscription_id: z.string(),
          stage: z.enum(["stored", "accepted", "failing"]),
          attempts: z.int(),
          error: z.string().nullable(),
        }),
      ),
    })
    .describe("How far the news has travelled. It says nothing about the work."),
});

export const taskWithHistory = task.extend({
  events: z.array(taskEvent),
  merged_by: z
    .string()
    .optional()
    .describe("A waiting dependent that will propose the merge instead of this task."),
});

export const receipt = z.object({
  applied_revision: z.int().describe("The revision that this request made."),
  duplicate: z.boolean().describe("True if the request had been applied before."),
});

export const writtenTask = task.extend(receipt.shape);

export const taskPage = z.object({ tasks: z.array(taskSummary), next_cursor: z.string().nullable() });

export type Usage = z.output<typeof usage>;
export type Check = z.output<typeof check>;
export type Approval = z.output<typeof approval>;
export type Signature = z.output<typeof signature>;
export type Question = z.output<typeof question>;
export type TaskError = z.output<typeof taskError>;
export type TaskFile = z.output<typeof taskFile>;
export type TaskSummary = z.output<typeof taskSummary>;
export type Task = z.output<typeof task>;
export type TaskEvent = z.output<typeof taskEvent>;
export type TaskWithHistory = z.output<typeof taskWithHistory>;
export type WrittenTask = z.output<typeof writtenTask>;
export type TaskPage = z.output<typeof taskPage>;
