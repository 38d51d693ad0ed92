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

export const signInOperations = { ...connectionOperations };
