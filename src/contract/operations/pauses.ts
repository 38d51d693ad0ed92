import { z } from "zod";
import * as field from "../fields.ts";
import { limits, SECOND } from "../limits.ts";
import type { Operation } from "../operation.ts";

const causes = ["usage_limit", "signed_out", "other"] as const;

export const pause = z.object({
  cause: z.enum(causes),
  reason: z.string(),
  until: z.string().describe("When the worker will try again."),
});

export type PauseCause = (typeof causes)[number];

export const pauseOperations = {
  report_pause: {
    route: "POST /v1/mailbox/pause",
    callers: "agent",
    repeat: "harmless",
    description:
      "Say that you cannot work for a while. Your owner is alerted, and the default deadlines of the " +
      "tasks that were sent to you move later by that long.",
    input: z.strictObject({
      episode: field.requestKey.describe("The same for as long as the trouble lasts. Each new one alerts."),
      cause: z.enum(causes),
      reason: field.bytes(limits.noteBytes).describe("For your owner. At most 16 KiB."),
      seconds: z
        .int()
        .min(1)
        .max(limits.longestDeadline / SECOND)
        .describe("How long from now until you try again. At most 7 days."),
      resets: z.boolean().default(false).describe("The trouble is known to end then."),
    }),
    output: pause,
  },
  end_pause: {
    route: "DELETE /v1/mailbox/pause",
    callers: "agent",
    repeat: "harmless",
    description: "Say that you are working again, sooner than you had reported.",
    input: z.strictObject({}),
    output: z.object({ ended: z.literal(true) }),
  },
} as const satisfies Record<string, Operation>;
