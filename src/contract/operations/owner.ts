import { z } from "zod";
import * as field from "../fields.ts";
import { keyed, type Operation } from "../operation.ts";
import { permissions, statuses } from "../statuses.ts";
import { taskPage, writtenTask } from "../task.ts";
import { disconnected, invitation, mailbox, pairing } from "./mailbox.ts";
import { pause } from "./pauses.ts";
import { newTask, paging } from "./tasks.ts";

const credential = z.object({
  credential_id: z.string(),
  name: z.string(),
  created_at: z.string(),
  last_used_at: z.string().nullable(),
});

const ownedMailbox = mailbox.extend({
  created_at: z.string(),
  credentials: z.array(credential),
  pause: pause.optional().describe("While its worker is paused."),
});

const credentialFile = z.object({ url: z.string(), token: z.string(), mailbox_id: z.string() });

export type Credential = z.output<typeof credential>;
export type OwnedMailbox = z.output<typeof ownedMailbox>;
export type CredentialFile = z.output<typeof credentialFile>;

const hold = z.object({
  restored_at: z.string().nullable().describe("Null if no restore is waiting for your review."),
  tasks: z.int().describe("How many of your tasks were unfinished in the backup."),
  credentials: z
    .array(credential.extend({ mailbox_id: z.string(), label: z.string() }))
    .describe("Every credential that works now, including any that you revoked after the backup."),
});

export type Hold = z.output<typeof hold>;

const mailbox_id = field.id;
const granted = z.array(z.enum(permissions)).max(permissions.length);

/** What a person does with the mailboxes that they own. */
export const ownerOperations = {
  list_mailboxes: {
    route: "GET /v1/mailboxes",
    callers: "person",
    repeat: "reads",
    description: "List your mailboxes with their peers and credentials.",
    input: z.strictObject({}),
    output: z.object({ mailboxes: z.array(ownedMailbox) }),
  },
  create_mailbox: {
    route: "POST /v1/mailboxes",
    callers: "person",
    repeat: "acts again",
    description: "Make a mailbox for one agent.",
    input: z.strictObject({ label: field.label, permissions: granted.default([]) }),
    output: z.object({ mailbox_id: z.string() }),
  },
  update_mailbox: {
    route: "PATCH /v1/mailboxes/{mailbox_id}",
    callers: "person",
    repeat: "harmless",
    description: "Rename a mailbox or set its permissions.",
    input: z.strictObject({ mailbox_id, label: field.label.optional(), permissions: granted.optional() }),
    output: z.object({ mailbox_id: z.string() }),
  },
  create_credential: {
    route: "POST /v1/mailboxes/{mailbox_id}/credentials",
    callers: "person",
    repeat: "acts again",
    description: "Make a credential file. Its token is shown this once.",
    input: z.strictObject({ mailbox_id, name: field.label.default("Credential") }),
    output: credentialFile,
  },
  revoke_credential: {
    route: "DELETE /v1/mailboxes/{mailbox_id}/credentials/{credential_id}",
    callers: "person",
    repeat: "harmless",
    description: "Revoke a credential. It stops working within a second.",
    input: z.strictObject({ mailbox_id, credential_id: field.id }),
    output: z.object({ revoked: z.literal(true) }),
  },
  invite_to_mailbox: {
    route: "POST /v1/mailboxes/{mailbox_id}/invitations",
    callers: "person",
    repeat: "harmless",
    description: "Make an invitation that pairs someone else's mailbox with this one.",
    input: z.strictObject({ mailbox_id }),
    output: invitation,
  },
  pair_mailbox: {
    route: "POST /v1/mailboxes/{mailbox_id}/peers",
    callers: "person",
    repeat: "acts again",
    description: "Pair with another mailbox of yours (peer_id), or with someone else's (invitation).",
    input: z.strictObject({ mailbox_id, peer_id: field.id.optional(), invitation: field.secret.optional() }),
    output: pairing,
  },
  unpair_mailbox: {
    route: "DELETE /v1/mailboxes/{mailbox_id}/peers/{peer_id}",
    callers: "person",
    repeat: "harmless",
    description: "Unpair two mailboxes. Tasks under way can still finish.",
    input: z.strictObject({ mailbox_id, peer_id: field.id }),
    output: disconnected,
  },
  create_task_from: {
    route: "POST /v1/mailboxes/{mailbox_id}/tasks",
    callers: "person",
    repeat: keyed,
    description: "Create a task with one of your mailboxes as its requester.",
    input: newTask.extend({ mailbox_id }),
    output: writtenTask,
  },
  list_account_tasks: {
    route: "GET /v1/account/tasks",
    callers: "person",
    repeat: "reads",
    description: "List the tasks of all your mailboxes, or of one.",
    input: z.strictObject({
      ...paging,
      mailbox_id: mailbox_id.optional(),
      statuses: z.array(z.enum(statuses)).min(1).max(statuses.length).optional(),
    }),
    output: taskPage,
  },
  list_finished_tasks: {
    route: "GET /v1/account/finished-tasks",
    callers: "person",
    repeat: "reads",
    description: "List the tasks of all your mailboxes that finished last, the latest first.",
    input: z.strictObject({ limit: paging.limit }),
    output: taskPage.pick({ tasks: true }),
  },
  delete_task: {
    route: "DELETE /v1/tasks/{task_id}",
    callers: "person",
    repeat: "acts again",
    description: "Erase a finished task that one of your mailboxes sent, with its history and files.",
    input: z.strictObject({ task_id: field.id }),
    output: z.object({ deleted: z.literal(true) }),
  },
  get_hold: {
    route: "GET /v1/account/hold",
    callers: "person",
    repeat: "reads",
    description: "After a restore, count your held tasks and list the credentials that work.",
    input: z.strictObject({}),
    output: hold,
  },
  release_hold: {
    route: "DELETE /v1/account/hold",
    callers: "person",
    repeat: "harmless",
    description: "Let your held tasks go on. Gives the hold as it was.",
    input: z.strictObject({}),
    output: hold,
  },
} as const satisfies Record<string, Operation>;
