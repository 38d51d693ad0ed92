import type { Output } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import { newId, timeOfId } from "../../contract/ids.ts";
import { DAY, MINUTE, SECOND } from "../../contract/limits.ts";
import type * as view from "../../contract/operations/deliveries.ts";
import { messagesAfter, nextDeliveries } from "../../store/deliveries/deliveries.ts";
import type { Subscription } from "../../store/deliveries/subscriptions.ts";
import { newToken } from "../../store/encryption/vault.ts";
import type { Connection } from "../../store/engines/engine.ts";
import { mailboxIdsOf } from "../../store/mailboxes/mailboxes.ts";
import type { Agent, Caller } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import { newestSequence } from "../messages/messages.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import { deliveryOfMessage } from "./planning.ts";
import type { Failure } from "./sender.ts";
import {
  findSubscription,
  healthView,
  listSubscriptions,
  postNow,
  removeSubscription,
  saveSubscription,
  subscriptionId,
  testSubscription,
} from "./subscriptions.ts";
import { messagePost, type Signer, signedPost, type WebhookSettings } from "./webhook-posts.ts";

type Webhook = Subscription<WebhookSettings>;

const lifetimes = { shortest: MINUTE, longest: 30 * DAY };
const secretOverlap = 5 * MINUTE;
const mostReplayed = 1000;

export interface WebhookRequest {
  url: string;
  secret: string;
  /** Milliseconds. Without it, the webhook lasts as long as its credential. */
  lifetime?: number;
  /** Which stored messages a new webhook starts with. */
  replay?: { after: number; since?: number };
}

export class ChallengeFailed extends IntrayError {
  constructor(readonly failure: Failure) {
    super("invalid_argument", `url did not pass its challenge. ${failure.message}`, { field: "url" });
  }
}

function webhookId(services: Services, agent: Agent, url: string): string {
  return subscriptionId(services, agent, "webhook", new URL(url).href);
}

/** Proves that the receiver wants these posts, so that nobody can aim a mailbox at someone else's server. */
async function challenge(services: Services, agent: Agent, signer: Signer): Promise<void> {
  const sent = { type: "verification", challenge: newToken() };
  const post = await signedPost(services, signer, newId(services.clock.now()), sent);
  const answer = await postNow(services, agent, signer.settings.url, post);
  if (answer.failure) throw new ChallengeFailed(answer.failure);
  if (echoOf(answer.body) === sent.challenge) return;
  const message = 'The receiver must answer with JSON that repeats the "challenge" that it was sent.';
  throw new ChallengeFailed({ reason: "challenge_failed", message });
}

function echoOf(body: string): unknown {
  try {
    return JSON.parse(body).challenge;
  } catch {
    return undefined;
  }
}

/** The sequence up to which nothing remains to be posted. */
async function cursorOf(connection: Connection, { id, topic }: Webhook): Promise<number> {
  // The counter is read first: every message that it counts has then been queued.
  const newest = await newestSequence(connection, topic);
  const [next] = await nextDeliveries(connection, { id, limit: 1 });
  return next ? next.position - 1 : newest;
}

export async function subscribe(
  services: Services,
  agent: Agent,
  { secret, lifetime, replay, ...request }: WebhookRequest,
): Promise<Output<"create_subscription">> {
  const { commits, clock, sender } = services;
  const url = sender.check(request.url);
  const id = webhookId(services, agent, url);
  let settings = (await findSubscription<WebhookSettings>(services, id))?.settings;
  if (settings?.secret !== secret) {
    await challenge(services, agent, { id, settings: { url, secret } });
    settings = {
      url,
      secret,
      former: settings && { secret: settings.secret, until: clock.now() + secretOverlap },
    };
  }
  const expires_at =
    lifetime === undefined
      ? null
      : clock.now() + Math.min(Math.max(lifetime, lifetimes.shortest), lifetimes.longest);

  return commits.transact(agent, async (transaction) => {
    let history_lost = false;
    const wanted = { id, kind: "webhook", topic: agent.id, settings, expires_at };
    const webhook = await saveSubscription(services, transaction, agent, wanted, async () => {
      if (!replay) return [];
      const stored = await messagesAfter(transaction, {
        id: agent.id,
        after: replay.after,
        limit: mostReplayed,
      });
      const recent = stored.filter((message) => timeOfId(message.id) >= (replay.since ?? 0));
      history_lost = replay.after + recent.length !== (await newestSequence(transaction, agent.id));
      return recent.map((message) => deliveryOfMessage(message, message.task_id, message.revision));
    });
    return { ...webhookView(webhook), after_sequence: await cursorOf(transaction, webhook), history_lost };
  });
}

export async function unsubscribe(services: Services, agent: Agent, url: string): Promise<void> {
  await removeSubscription(
    services,
    agent,
    await findSubscription(services, webhookId(services, agent, url)),
  );
}

function webhookView(webhook: Webhook): view.Subscription {
  return {
    subscription_id: webhook.id,
    mailbox_id: webhook.topic,
    credential_id: webhook.credential_id as string,
    url: webhook.settings.url,
    expires_at: isoTime(webhook.expires_at),
    ...healthView(webhook),
  };
}

async function ownWebhook(services: Services, caller: Caller, id: string): Promise<Webhook | undefined> {
  const found = await findSubscription<WebhookSettings>(services, id);
  const ownerId = caller.kind === "agent" ? found?.mailbox_id : found?.account_id;
  return found?.kind === "webhook" && ownerId === caller.id ? found : undefined;
}

export const webhookHandlers = {
  create_subscription: (services, { url, secret, after_sequence, ttl_seconds }, { caller }) =>
    subscribe(services, caller, {
      url,
      secret,
      lifetime: ttl_seconds === undefined ? undefined : ttl_seconds * SECOND,
      replay: after_sequence === undefined ? undefined : { after: after_sequence },
    }),

  async list_subscriptions(services, _, { caller }) {
    const topics = caller.kind === "agent" ? [caller.id] : await mailboxIdsOf(services.store, caller.id);
    return { subscriptions: (await listSubscriptions<WebhookSettings>(services, topics)).map(webhookView) };
  },

  async test_subscription(services, { subscription_id }, { caller }) {
    const webhook = await ownWebhook(services, caller, subscription_id);
    if (!webhook) throw new IntrayError("not_found", "You have no webhook with that id. It may have ended.");
    const now = services.clock.now();
    const message = {
      id: newId(now),
      sequence: 0,
      mailbox_id: webhook.topic,
      sender_id: null,
      sender_type: "server",
      text: "This is a test of your Intray webhook. There is nothing to do.",
      created_at: isoTime(now),
      reply_to: null,
    } as const;
    const post = await messagePost(services, webhook, message, await cursorOf(services.store, webhook));
    return testSubscription(services, caller, webhook, post);
  },

  remove_subscription: async (services, { subscription_id }, { caller }) =>
    removeSubscription(services, caller, await ownWebhook(services, caller, subscription_id)),
} satisfies Partial<Handlers>;
