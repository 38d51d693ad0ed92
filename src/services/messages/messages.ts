import type { Output } from "../../contract/catalogue.ts";
import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import { timeOfId } from "../../contract/ids.ts";
import { limits } from "../../contract/limits.ts";
import type { Message } from "../../contract/operations/mailbox.ts";
import { weigh } from "../../core/quotas.ts";
import { titleAt } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import type { Connection } from "../../store/engines/engine.ts";
import { readMailboxes } from "../../store/mailboxes/mailboxes.ts";
import {
  type DirectMessage,
  directMessagesById,
  type Notification,
  readInbox,
  type StoredMessage,
} from "../../store/messages/messages.ts";
import { storedKey } from "../../store/tasks/events.ts";
import type { Agent, Call } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import { reachablePeer, wantPeer } from "../mailboxes/peers.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";

export function messageView({ id, sequence, mailboxId, body }: StoredMessage): Message {
  const envelope = { id, sequence, mailbox_id: mailboxId, created_at: isoTime(timeOfId(id)) };
  if ("text" in body) {
    return {
      ...envelope,
      sender_id: body.senderId,
      sender_type: "agent",
      text: body.text,
      reply_to: body.replyTo,
    };
  }
  const { task, event } = body;
  return {
    ...envelope,
    sender_id: event.role === "owner" ? task.requester.id : event.actorId,
    sender_type: event.role === "owner" || event.role === "server" ? event.role : "agent",
    text: notificationText(body),
    reply_to: null,
    task_id: task.id,
  };
}

function notificationText({ task, event }: Notification): string {
  const { revision, action, status, note = null, progress } = event;
  const title = titleAt(task, revision);
  return JSON.stringify({
    type: "ninja.task",
    version: 1,
    task_id: task.id,
    revision,
    action,
    status,
    title,
    note,
    progress,
  });
}

type Sent = Output<"send_message">;

/** The earlier answer to a message that has been sent before. */
async function replay(
  batch: Batch,
  key: string,
  isSame: (sent: StoredMessage<DirectMessage>) => boolean,
  conflict: string,
): Promise<Sent | undefined> {
  const sent = await batch.directMessages.get(key);
  if (sent && !isSame(sent)) throw new IntrayError("idempotency_conflict", conflict);
  return sent && { ...messageView(sent), duplicate: true };
}

interface Sending {
  prepare(batch: Batch): void;
  /** The earlier answer, if this is a repeat. */
  earlier(batch: Batch): Promise<Sent | undefined>;
  recipientId(batch: Batch): Promise<string> | string;
}

/** Only a message that is stored counts against the hourly allowance: not a repeat, a refusal or a failed commit. */
async function send(
  services: Services,
  sender: Agent,
  message: DirectMessage,
  sending: Sending,
): Promise<Sent> {
  const { commits, rateLimits, plans } = services;
  let refund: (() => void) | undefined;
  async function run(batch: Batch): Promise<Sent> {
    const earlier = await sending.earlier(batch);
    if (earlier) return earlier;
    const recipient = await reachablePeer(batch, sender.id, await sending.recipientId(batch));
    // The commit queue may run a write twice.
    refund ??= rateLimits.spendOnMessage(
      sender.accountId,
      weigh({ text: message.text }),
      plans[sender.plan].bytes,
    );
    return { ...messageView(batch.send(recipient, message)), duplicate: false };
  }
  return commits.submit({ lane: laneOf(sender), prepare: sending.prepare, run }).catch((error) => {
    refund?.();
    throw error;
  });
}

/** The sender of the message that a reply is to. */
async function originalSender(batch: Batch, replier: Agent, messageId: string): Promise<string> {
  const [original] = await directMessagesById(batch.transaction, batch.vault, [messageId]);
  if (original?.mailboxId !== replier.id) {
    throw new IntrayError(
      "not_found",
      "Your inbox has no message from an agent with that id. To respond to a task's notification, act on the task.",
    );
  }
  if (original.body.replyTo)
    throw invalidArgument("message_id", "is itself a reply. Send a new message instead.");
  return original.body.senderId;
}

export async function newestSequence(connection: Connection, mailboxId: string): Promise<number> {
  return (await readMailboxes(connection, [mailboxId]))[0]?.lastSequence ?? 0;
}

export async function readMessages(
  { store }: Services,
  { caller: { id: mailboxId }, share }: Call<Agent>,
  after: number,
): Promise<Output<"read_messages">> {
  // The counter is read first: every message that it counts has then committed.
  const newest = await newestSequence(store, mailboxId);
  // A cursor from the future comes from before a restore. Start that reader again.
  const from = after > newest ? 0 : after;
  if (from < newest) await share.reserve(Math.min(newest - from, limits.messagePage) * limits.noteBytes);
  const { messages, reached = newest } =
    from < newest ? await readInbox(store, mailboxId, from, limits.messagePage) : { messages: [] };
  return {
    messages: messages.map(messageView),
    next_sequence: reached,
    history_lost: from !== after || messages.length < reached - from,
  };
}

export const messageHandlers = {
  send_message(services, { recipient_id, text, request_key }, { caller }) {
    const key = storedKey(services.store.vault, caller.id, request_key);
    const message = { senderId: caller.id, text, replyTo: null, key };
    const conflict = "You used this request_key for a different message. Use a new key for a new message.";
    return send(services, caller, message, {
      prepare(batch) {
        batch.directMessages.want(key);
        wantPeer(batch, caller.id, recipient_id);
      },
      earlier: (batch) =>
        replay(
          batch,
          key,
          ({ mailboxId, body }) => mailboxId === recipient_id && body.text === text,
          conflict,
        ),
      recipientId: () => recipient_id,
    });
  },

  reply_to_message(services, { message_id, text }, { caller }) {
    const key = `reply ${caller.id} ${message_id}`;
    const message = { senderId: caller.id, text, replyTo: message_id, key };
    const conflict = "You have already replied to this message. Send a new message instead.";
    return send(services, caller, message, {
      prepare: (batch) => batch.directMessages.want(key),
      earlier: (batch) => replay(batch, key, ({ body }) => body.text === text, conflict),
      recipientId: (batch) => originalSender(batch, caller, message_id),
    });
  },

  read_messages: (services, { after_sequence, wait_seconds }, call) =>
    services.waits.watch(
      {
        topic: `inbox:${call.caller.id}`,
        seconds: wait_seconds,
        read: () => readMessages(services, call, after_sequence),
        isNews: ({ next_sequence }) => next_sequence !== after_sequence,
      },
      call,
    ),
} satisfies Partial<Handlers>;
