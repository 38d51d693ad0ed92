import { z } from "zod";
import * as field from "../fields.ts";
import type { Operation } from "../operation.ts";

const code = z.string().max(100).describe("The short code. Case, spaces and dashes do not matter.");

/** The device code behind `intray connect`. */
const connectionOperations = {
  start_connection: {
    route: "POST /v1/connections",
    callers: "anyone",
    repeat: "harmless",
    description: "Ask for a credential. A person confirms the short code on the website within 10 minutes.",
    input: z.strictObject({ name: field.label.default("intray connect").describe("Names the credential.") }),
    output: z.object({
      code: z.string(),
      secret: z.string().describe("For finish_connection alone. Never show it."),
      url: z.string(),
      url_with_code: z.string(),
      expires_at: z.string(),
    }),
  },
  finish_connection: {
    route: "POST /v1/connections/finish",
    callers: "anyone",
    repeat: "harmless",
    description: "Wait for the person's answer, and collect the credential file.",
    input: z.strictObject({ secret: field.secret, wait_seconds: field.waitSeconds.optional() }),
    output: z.union([
      z.object({ status: z.enum(["pending", "declined"]), credential: z.never().optional() }),
      z.object({
        status: z.literal("connected"),
        credential: z.object({ url: z.string(), token: z.string(), mailbox_id: z.string() }),
      }),
    ]),
  },
  get_connection: {
    route: "GET /v1/connections/{code}",
    callers: "person",
    repeat: "reads",
    description: "See what is asking for a credential with this code.",
    input: z.strictObject({ code }),
    output: z.object({ code: z.string(), name: z.string(), created_at: z.string(), expires_at: z.string() }),
  },
  confirm_connection: {
    route: "POST /v1/connections/{code}/confirm",
    callers: "person",
    repeat: "acts again",
    description: "Give the program that shows this code a credential for one of your mailboxes.",
    input: z.strictObject({ code, mailbox_id: field.id }),
    output: z.object({ status: z.literal("confirmed") }),
  },
  decline_connection: {
    route: "POST /v1/connections/{code}/decline",
    callers: "person",
    repeat: "acts again",
    description: "Refuse the program that shows this code.",
    input: z.strictObject({ code }),
    output: z.object({ status: z.literal("declined") }),
  },
} as const satisfies Record<string, Operation>;

/** WebAuthn's JSON forms, which pass between the browser and the server as they are. */
const options = z.object({ options: z.record(z.string(), z.unknown()) });
const assertion = field.anyObject.describe("A passkey's answer to challenge_passkey.");

/** A password or a passkey's assertion. While the account requires a passkey, only the assertion is accepted. */
const proof = { password: z.string().max(128).optional(), assertion: assertion.optional() };

const origin = z.string().describe("The one origin at which passkeys work.");

const passkeys = z.object({
  origin,
  required: z.boolean().describe("Every decision needs a passkey."),
  passkeys: z.array(z.object({ passkey_id: z.string(), name: z.string(), created_at: z.string() })),
});

export type Passkeys = z.output<typeof passkeys>;

const passkeyOperations = {
  get_passkey_site: {
    route: "GET /v1/passkey-site",
    callers: "anyone",
    repeat: "reads",
    description: "Say where passkeys work. Browsers refuse them at an IP address.",
    input: z.strictObject({}),
    output: z.object({ origin }),
  },
  list_passkeys: {
    route: "GET /v1/passkeys",
    callers: "person",
    repeat: "reads",
    description: "List your passkeys.",
    input: z.strictObject({}),
    output: passkeys,
  },
  start_passkey: {
    route: "POST /v1/passkeys/options",
    callers: "person",
    repeat: "harmless",
    description: "Get the options with which the browser makes a passkey.",
    input: z.strictObject({}),
    output: options,
  },
  add_passkey: {
    route: "POST /v1/passkeys",
    callers: "person",
    repeat: "acts again",
    description: "Keep the passkey that the browser made.",
    input: z.strictObject({ name: field.label.default("Passkey"), credential: field.anyObject, ...proof }),
    output: passkeys,
  },
  remove_passkey: {
    route: "POST /v1/passkeys/{passkey_id}/remove",
    callers: "person",
    repeat: "acts again",
    description: "Remove a passkey.",
    input: z.strictObject({ passkey_id: field.id, ...proof }),
    output: passkeys,
  },
  require_passkey: {
    route: "POST /v1/passkeys/rule",
    callers: "person",
    repeat: "acts again",
    description: "Start or stop requiring a passkey for every decision.",
    input: z.strictObject({ required: z.boolean(), assertion: assertion.optional() }),
    output: passkeys,
  },
  challenge_passkey: {
    route: "POST /v1/passkeys/challenges",
    callers: "person",
    repeat: "harmless",
    description: "Get the options with which a passkey signs one exact action, within 5 minutes.",
    input: z.strictObject({
      action: z.enum(["decide", "add", "remove", "require", "stop_requiring"]),
      task_id: field.id.optional().describe("With decide, like the next three."),
      approval_id: field.id.optional(),
      decision: z.enum(["approved", "declined"]).optional(),
      note: field.note.optional(),
      passkey_id: field.id.optional().describe("With remove."),
    }),
    output: options,
  },
} as const satisfies Record<string, Operation>;

const connector = z.object({
  credential_id: z.string(),
  mailbox_id: z.string(),
  name: z.string(),
  client_id: z.string(),
  created_at: z.string(),
  last_used_at: z.string().nullable(),
});

export type Connector = z.output<typeof connector>;

export const signInOperations = {
  ...connectionOperations,
  ...passkeyOperations,
  list_connectors: {
    route: "GET /v1/connectors",
    callers: "person",
    repeat: "reads",
    description: "List the credentials that you granted through OAuth. revoke_credential ends one.",
    input: z.strictObject({}),
    output: z.object({ connectors: z.array(connector) }),
  },
} as const satisfies Record<string, Operation>;
