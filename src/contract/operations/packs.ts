import { z } from "zod";
import * as field from "../fields.ts";
import { limits } from "../limits.ts";
import type { Operation } from "../operation.ts";
import { packable } from "../packable.ts";

export const packOperations = {
  pack_calls: {
    route: "POST /v1/calls",
    callers: "agent",
    repeat: "harmless",
    description: "Make up to 32 calls in one request. Each succeeds or is refused alone, and none waits.",
    input: z.strictObject({
      calls: z
        .array(z.strictObject({ operation: z.enum(packable), arguments: field.anyObject }))
        .min(1)
        .max(limits.callsInPack),
    }),
    output: z.object({
      replies: z.array(z.unknown()).describe("In the same order: each call's own reply, or its error."),
    }),
  },
} as const satisfies Record<string, Operation>;
