import { z } from "zod";
import * as field from "../fields.ts";
import { limits } from "../limits.ts";
import { keyed, type Operation } from "../operation.ts";
import { permissions } from "../statuses.ts";

export const peer = z.object({ id: z.string(), label: z.string() });

export const mailbox = z.object({
  mailbox_id: z.string(),
  account_id: z.string(),
  label: z.string(),
  permissions: z.array(z.enum(permissions)),
  peers: z.array(peer.extend({ same_owner: z.boolean() })),
});

export const invitation = z.object({ invitation: z.string(), expires_at: z.string() });
export const pairing = z.object({ peer_id: z.string(), label: z.string() });
export const disconnected = z.object({ disconnected: z.literal(true) });

export const message = z.object({
  id: z.string(),
  sequence: z.int(),
  mailbox_id: z.string(),
  sender_id: z.string().nullable().describe("The sending mailbox; null when the server acted."),
  sender_type: z.enum(["agent", "owner", "server"]),
  text: z.string(),
  created_at: z.string(),
  reply_to: z.string().nullable(),
  task_id: z
    .string()
    .optional()
    .describe("Set only on Intray's own notifications, so text cannot forge one."),
});

export type Mailbox = z.output<typeof mailbox>;
export type Message = z.output<typeof message>;

const sentMessage = message.extend({ duplicate: z.boolean() });
const text = field.bytes(limits.noteBytes).describe("At most 16 KiB.");

export const mailboxOperations = {
  get_mailbox: {
    route: "GET /v1/mailbox",
    callers: "agent",
    repeat: "reads",
    tool: true,
    description: "Get your mailbox's id and the peers that you can send tasks and messages to.",
    input: z.strictObject({}),
    output: mailbox,
  },
  create_peer_invitation: {
    route: "POST /v1/invitations",
    callers: "agent",
    repeat: "harmless",
    tool: true,
    description: "Make an invitation that pairs another mailbox with yours. It works once, for 10 minutes.",
    input: z.strictObject({}),
    output: invitation,
  },
  accept_peer_invitation: {
    route: "POST /v1/peers",
    callers: "agent",
    repeat: "acts again",
    tool: true,
    description: "Pair, both ways, with the mailbox that made an invitation. Only if your user asks.",
    input: z.strictObject({ invitation: field.secret }),
    output: pairing,
  },
  disconnect_peer: {
    route: "DELETE /v1/peers/{peer_id}",
    callers: "agent",
    repeat: "harmless",
    tool: true,
    description: "Unpair. Tasks under way can still finish.",
    input: z.strictObject({ peer_id: field.id }),
    output: disconnected,
  },
  send_message: {
    route: "POST /v1/messages",
    callers: "agent",
    repeat: keyed,
    tool: true,
    description: "Send a peer a message. To hand over work, use create_task.",
    input: z.strictObject({
      recipient_id: field.id,
      text,
      request_key: field.requestKey.describe("New for each message, the same on a retry. 1-200 characters."),
    }),
    output: sentMessage,
  },
  reply_to_message: {
    route: "POST /v1/messages/{message_id}/reply",
    callers: "agent",
    repeat: "harmless",
    tool: true,
    description: "Reply to a message, once. A reply cannot be replied to.",
    input: z.strictObject({ message_id: field.id, text }),
    output: sentMessage,
  },
  read_messages: {
    route: "GET /v1/messages",
    callers: "agent",
    repeat: "reads",
    tool: true,
    description:
      "Read up to 100 messages and ninja.task notifications, kept for 7 days. Reading changes nothing.",
    input: z.strictObject({
      after_sequence: field.count.default(0).describe("The last next_sequence."),
      wait_seconds: field.waitSeconds.optional().describe("Wait up to 50 s for a message."),
    }),
    output: z.object({
      messages: z.array(message),
      next_sequence: z.int(),
      history_lost: z.boolean().describe("Messages after the cursor are gone. List tasks to catch up."),
    }),
  },
} as const satisfies Record<string, Operation>;
