import { z } from "zod";
import * as field from "../fields.ts";
import { limits } from "../limits.ts";
import type { Operation } from "../operation.ts";

/** Only its form is checked here. Where the server may send is the operator's to say. */
export const receiverUrl = field
  .characters(limits.urlCharacters, z.string().trim())
  .refine((value) => URL.canParse(value), "must be a whole address, like https://example.com/hook");

export const webhookSecret = z
  .string()
  .trim()
  .refine((value) => {
    const encoded = /^whsec_([A-Za-z0-9+/]+={0,2})$/.exec(value)?.[1] ?? "";
    const bytes = Buffer.byteLength(encoded, "base64");
    return bytes >= 24 && bytes <= 64;
  }, "must be whsec_ followed by the base64 of 24 to 64 random bytes")
  // Some encoders leave out the padding, which the signing library insists on.
  .transform((value) => `whsec_${Buffer.from(value.slice(6), "base64").toString("base64")}`);

const health = {
  created_at: z.string(),
  last_accepted_at: z.string().nullable(),
  failing_since: z.string().nullable(),
  error: z.string().nullable().describe("Why the latest try failed, while it is failing."),
};

const subscription = z.object({
  subscription_id: z.string(),
  mailbox_id: z.string(),
  credential_id: z.string().describe("Revoking this credential ends the subscription."),
  url: z.string(),
  expires_at: z.string().nullable(),
  ...health,
});

const alertChannel = z.object({
  channel_id: z.string(),
  kind: z.enum(["web_push", "ntfy"]),
  label: z.string(),
  url: z.string().describe("The browser's push endpoint, or the ntfy topic."),
  results: z.boolean(),
  failures: z.boolean(),
  details: z.boolean(),
  session: z
    .enum(["current", "other", "ended"])
    .nullable()
    .describe("The sign-in that a browser's channel belongs to. It gets no alerts once that has ended."),
  ...health,
});

const alertKinds = ["approval", "question", "interruption", "deadline", "result", "pause", "test"] as const;

/** What a phone shows. A service worker gets it as the JSON of a push message. */
export interface Alert {
  kind: (typeof alertKinds)[number];
  title: string;
  body: string;
  /** The page to open. */
  url: string;
  /** The same for all alerts about one task or worker, so that the newest replaces the others. */
  tag: string;
}

export type Subscription = z.output<typeof subscription>;
export type AlertChannel = z.output<typeof alertChannel>;

const results = z.boolean().describe("Also alert when a task completes, fails, is rejected or expires.");
const failures = z
  .boolean()
  .describe("Alert when a task fails, is rejected or expires, even without results.");
const details = z.boolean().describe("Put the task's title and the proposal or question in the alert.");
const choices = {
  results: results.default(false),
  failures: failures.default(true),
  details: details.default(false),
};

const trial = z.object({ accepted: z.boolean(), error: z.string().nullable() });
const removed = z.object({ removed: z.literal(true) });

export const deliveryOperations = {
  create_subscription: {
    route: "POST /v1/subscriptions",
    callers: "agent",
    repeat: "harmless",
    description:
      "Have each message to your mailbox posted to a URL, which must first echo a challenge. " +
      "Repeat the call to refresh the subscription or change its secret.",
    input: z.strictObject({
      url: receiverUrl,
      secret: webhookSecret.describe("whsec_ and the base64 of 24 to 64 random bytes. It signs each post."),
      after_sequence: field.count.optional().describe("Start with the stored messages after this one."),
      ttl_seconds: z.int().min(0).optional().describe("End unless refreshed, in 1 minute to 30 days."),
    }),
    output: subscription.extend({
      after_sequence: z.int().describe("Every message after this one is yet to be posted."),
      history_lost: z.boolean().describe("Some of the messages that you asked for will not be posted."),
    }),
  },
  list_subscriptions: {
    route: "GET /v1/subscriptions",
    callers: "agent or person",
    repeat: "reads",
    description: "List the webhooks of your mailbox or, for a person, of all your mailboxes.",
    input: z.strictObject({}),
    output: z.object({ subscriptions: z.array(subscription) }),
  },
  test_subscription: {
    route: "POST /v1/subscriptions/{subscription_id}/test",
    callers: "agent or person",
    repeat: "acts again",
    description: "Post a test message to a webhook now, and say what came of it.",
    input: z.strictObject({ subscription_id: field.id }),
    output: trial,
  },
  remove_subscription: {
    route: "DELETE /v1/subscriptions/{subscription_id}",
    callers: "agent or person",
    repeat: "harmless",
    description: "End a webhook.",
    input: z.strictObject({ subscription_id: field.id }),
    output: removed,
  },

  get_push_key: {
    route: "POST /v1/account/push-key",
    callers: "person",
    repeat: "harmless",
    description: "Get the key that a browser needs to subscribe to your alerts. The first call makes it.",
    input: z.strictObject({}),
    output: z.object({ public_key: z.string().describe("The applicationServerKey, in base64url.") }),
  },
  add_push_channel: {
    route: "POST /v1/account/alerts/web-push",
    callers: "person",
    repeat: "harmless",
    description: "Send your alerts to a browser, given its push subscription, until this sign-in ends.",
    input: z.strictObject({
      endpoint: receiverUrl,
      keys: z.strictObject({ p256dh: field.characters(100), auth: field.characters(100) }),
      label: field.label.default("Browser"),
      ...choices,
    }),
    output: alertChannel,
  },
  add_ntfy_channel: {
    route: "POST /v1/account/alerts/ntfy",
    callers: "person",
    repeat: "harmless",
    description: "Send your alerts to an ntfy topic.",
    input: z.strictObject({
      url: receiverUrl.describe("The topic's address, like https://ntfy.sh/a-name-that-nobody-can-guess."),
      token: z
        .string()
        .trim()
        .regex(/^[!-~]{1,200}$/, "must be an ntfy access token, which starts with tk_")
        .optional(),
      label: field.label.default("ntfy"),
      ...choices,
    }),
    output: alertChannel,
  },
  list_alert_channels: {
    route: "GET /v1/account/alerts",
    callers: "person",
    repeat: "reads",
    description: "List the browsers and ntfy topics that get your alerts.",
    input: z.strictObject({}),
    output: z.object({ channels: z.array(alertChannel) }),
  },
  update_alert_channel: {
    route: "PATCH /v1/account/alerts/{channel_id}",
    callers: "person",
    repeat: "harmless",
    description: "Choose what a browser or ntfy topic is told.",
    input: z.strictObject({
      channel_id: field.id,
      results: results.optional(),
      failures: failures.optional(),
      details: details.optional(),
      session: z.enum(["current"]).optional().describe("Move a browser's channel to your current sign-in."),
    }),
    output: alertChannel,
  },
  test_alert_channel: {
    route: "POST /v1/account/alerts/{channel_id}/test",
    callers: "person",
    repeat: "acts again",
    description: "Send a test alert now, and say what came of it.",
    input: z.strictObject({ channel_id: field.id }),
    output: trial,
  },
  remove_alert_channel: {
    route: "DELETE /v1/account/alerts/{channel_id}",
    callers: "person",
    repeat: "harmless",
    description: "Stop sending alerts to a browser or ntfy topic.",
    input: z.strictObject({ channel_id: field.id }),
    output: removed,
  },
} as const satisfies Record<string, Operation>;
