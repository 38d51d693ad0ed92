import type { Message } from "../../contract/operations/mailbox.ts";
import type { Settings, Subscription } from "../../store/deliveries/subscriptions.ts";
import { readInbox } from "../../store/messages/messages.ts";
import { messageView } from "../messages/messages.ts";
import type { Services } from "../services.ts";
import type { Format } from "./format.ts";
import type { Post } from "./sender.ts";

export const messageCreated = "message.created";

export interface WebhookSettings extends Settings {
  secret: string;
  /** For a while after a change of secret, posts carry both signatures. */
  former?: { secret: string; until: number };
}

export type Signer = Pick<Subscription<WebhookSettings>, "id" | "settings">;

/** A post in the form of Standard Webhooks, with the header that MCP Events adds. */
export async function signedPost(
  { clock }: Services,
  signer: Signer,
  id: string,
  payload: object,
): Promise<Post> {
  const { Webhook } = await import("standardwebhooks");
  const { secret, former } = signer.settings;
  const secrets = former && former.until > clock.now() ? [secret, former.secret] : [secret];
  const body = JSON.stringify(payload);
  // The receiver compares this with its own clock, so it is the real time.
  const sentAt = new Date();
  return {
    body,
    headers: {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(sentAt.getTime() / 1000)),
      "webhook-signature": secrets.map((key) => new Webhook(key).sign(id, sentAt, body)).join(" "),
      "x-mcp-subscription-id": signer.id,
    },
  };
}

/** Posts go out in order, so a message's sequence is a cursor from which nothing is missed. */
export function messagePost(
  services: Services,
  signer: Signer,
  data: Message,
  cursor: number,
): Promise<Post> {
  const event = {
    eventId: data.id,
    name: messageCreated,
    timestamp: data.created_at,
    data,
    cursor: String(cursor),
  };
  return signedPost(services, signer, data.id, event);
}

export const webhookFormat: Format<WebhookSettings> = {
  async render(services, subscription, { id, position }) {
    const [message] = (await readInbox(services.store, subscription.topic, position - 1, 1)).messages;
    return message?.id === id
      ? [await messagePost(services, subscription, messageView(message), position)]
      : [];
  },
};
