import { z } from "zod";
import * as field from "../fields.ts";
import { limits } from "../limits.ts";
import type { Operation } from "../operation.ts";
import { artifact, queueArtifact } from "../parts.ts";
import { actions, roles, states, statuses } from "../statuses.ts";
import { approval, question, taskError } from "../task.ts";

const queueRecord = z.object({
  taskId: z.string(),
  name: z.string(),
  description: z.string(),
  state: z.enum(states),
  status: z.enum(statuses),
  statusMessage: z.string().nullable(),
  revision: z.int(),
  attempt: z.int(),
  contextId: z.string().nullable(),
  workspaceId: z.string().nullable(),
  metadata: z.record(z.string(), z.unknown()),
  ttlMs: z.number().nullable(),
  pollIntervalMs: z.number().nullable(),
  agentProfileId: z.string(),
  allocatedByAgentProfileId: z.string().nullable(),
  createdAt: z.string(),
  updatedAt: z.string(),
  url: z.string(),
  artifacts: z.array(artifact),
  result: z.unknown().optional(),
  error: taskError.optional(),
  approval: approval.optional(),
  question: question.optional(),
  editedBy: z.array(z.string()).optional(),
  finishedBy: z.string().optional(),
  history: z.array(
    z.object({
      revision: z.int(),
      state: z.enum(states),
      message: z.string().nullable(),
      actorProfileId: z.string().nullable().describe("Null when a person or the server acted."),
      actor: z.enum(roles),
      action: z.enum(actions),
      at: z.string(),
      earlier: z.object({ name: z.string().optional(), description: z.string().optional() }).optional(),
    }),
  ),
});

export type QueueRecord = z.output<typeof queueRecord>;

const writtenRecord = queueRecord.extend({ appliedRevision: z.int(), duplicate: z.boolean() });

const targetAgentProfileId = field.id
  .optional()
  .describe("Another mailbox of your account, to use its queue. Needs task_orchestrate.");
const requestKey = field.requestKey.optional().describe("Makes a retry safe. 1-200 characters.");
const keyed = { keyedBy: "requestKey" } as const;

const name = field.title.describe("At most 200 characters.");
const details = {
  description: field
    .characters(limits.descriptionCharacters, z.string())
    .optional()
    .describe("At most 4,000 characters."),
  metadata: field.metadata.optional().describe("At most 16 KiB."),
  ttlMs: z.number().min(0).nullable().optional().describe("Stored and reported, no more."),
  pollIntervalMs: z.number().min(0).optional(),
};

export const queueActions = ["create", "list", "get", "update", "delete", "actions_list"] as const;

export const queueOperations = {
  queue_create: {
    route: "POST /v1/queue/tasks",
    callers: "agent",
    repeat: keyed,
    description: "Put a task on a queue. It has no deadline and stays until it is deleted.",
    input: z.strictObject({
      name,
      ...details,
      statusMessage: field.note.optional(),
      startWorking: z.boolean().default(false),
      contextId: field.title.optional(),
      workspaceId: field.title.optional(),
      targetAgentProfileId,
      requestKey,
    }),
    output: writtenRecord,
  },
  queue_list: {
    route: "GET /v1/queue/tasks",
    callers: "agent",
    repeat: "reads",
    description: "List a queue as summaries, 1,000 a page.",
    input: z.strictObject({
      state: z.enum(states).optional(),
      order: z.enum(["asc", "desc"]).default("asc"),
      cursor: field.id.optional().describe("The last nextCursor."),
      targetAgentProfileId,
    }),
    output: z.object({
      tasks: z.array(queueRecord.pick({ taskId: true, state: true, name: true, updatedAt: true })),
      nextCursor: z.string().nullable(),
    }),
  },
  queue_get: {
    route: "GET /v1/queue/tasks/{taskId}",
    callers: "agent",
    repeat: "reads",
    description: "Read one task on a queue, with its whole history.",
    input: z.strictObject({ taskId: field.id, targetAgentProfileId }),
    output: queueRecord,
  },
  queue_update: {
    route: "PATCH /v1/queue/tasks/{taskId}",
    callers: "agent",
    repeat: keyed,
    description: "Either move a task to a state or edit its details.",
    input: z.strictObject({
      taskId: field.id,
      state: z.enum(states).optional(),
      message: field.note.optional(),
      result: field.json(limits.resultBytes, z.unknown()).optional().describe("Only with completed."),
      error: z
        .strictObject({
          // Callers written for JSON-RPC send numbers.
          code: z.union([field.title, z.number().transform(String)]),
          message: field.bytes(limits.noteBytes),
          data: field.json(limits.metadataBytes, z.unknown()).optional(),
        })
        .optional()
        .describe("Only with failed."),
      artifacts: z.array(queueArtifact).max(limits.partsPerList).optional(),
      name: name.optional(),
      ...details,
      expectedRevision: field.revision.optional().describe("Fail if the task has moved on."),
      attempt: field.revision.optional().describe("On a leased task, the attempt that you began."),
      targetAgentProfileId,
      requestKey,
    }),
    output: writtenRecord,
  },
  queue_delete: {
    route: "DELETE /v1/queue/tasks/{taskId}",
    callers: "agent",
    repeat: keyed,
    description: "Take a task off its queue, cancelling it first if it is active.",
    input: z.strictObject({ taskId: field.id, targetAgentProfileId, requestKey }),
    output: z.object({ deleted: z.literal(true) }),
  },
  queue_actions_list: {
    route: "GET /v1/queue/actions",
    callers: "agent",
    repeat: "reads",
    description: "List the queue actions with their schemas, and say why any is unavailable.",
    input: z.strictObject({ targetAgentProfileId }),
    output: z.object({
      actions: z.array(
        z.object({
          name: z.enum(queueActions),
          description: z.string(),
          inputSchema: z.record(z.string(), z.unknown()),
          available: z.boolean(),
          reason: z.string().nullable(),
        }),
      ),
    }),
  },
  agent_profile_tasks: {
    route: "POST /v1/queue",
    callers: "agent",
    repeat: "acts again",
    tool: true,
    description:
      "Manage your own task queue, in A2A states. create {name, description?, startWorking?}; list " +
      "{state?}; get and delete {taskId}; update {taskId} with either {state, message?, result?, error?} " +
      "or edits {name?, description?, metadata?}. Add targetAgentProfileId for another queue of your " +
      "account. actions_list gives full schemas, limits and what you may use.",
    input: z.strictObject({ action: z.enum(queueActions), arguments: field.anyObject.optional() }),
    output: z.record(z.string(), z.unknown()),
  },
} as const satisfies Record<string, Operation>;
