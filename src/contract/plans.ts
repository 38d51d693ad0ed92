import { z } from "zod";
import { limits, MiB } from "./limits.ts";

/** The operator's quotas for one account. */
export const plan = z.strictObject({
  tasks: z.int().min(1),
  bytes: z.int().min(1),
  file_bytes: z.int().min(0),
  revisions: z.int().min(limits.reservedRevisions + 2),
  requests_per_minute: z.int().min(1),
  queues: z.boolean(),
  retention_days: z
    .int()
    .min(0)
    .max(36_500)
    .nullable()
    .describe("Days after its deadline that a task is erased, or null to keep it until it is deleted."),
});

export type Plan = z.output<typeof plan>;

export const planNames = ["standard", "member", "max"] as const;

export type PlanName = (typeof planNames)[number];

export type Plans = Record<PlanName, Plan>;

export const defaultPlans: Plans = {
  standard: {
    tasks: 100,
    bytes: 8 * MiB,
    file_bytes: 1024 * MiB,
    revisions: 64,
    requests_per_minute: 6000,
    queues: false,
    retention_days: 7,
  },
  member: {
    tasks: 10_000,
    bytes: 256 * MiB,
    file_bytes: 5120 * MiB,
    revisions: 256,
    requests_per_minute: 6000,
    queues: false,
    retention_days: null,
  },
  max: {
    tasks: 1_000_000,
    bytes: 10_240 * MiB,
    file_bytes: 102_400 * MiB,
    revisions: 1024,
    requests_per_minute: 3_000_000,
    queues: true,
    retention_days: null,
  },
};

/** The operator's plans file. Whatever it leaves out keeps its default. */
export const plansFile = z
  .strictObject(Object.fromEntries(planNames.map((name) => [name, plan.partial().optional()])))
  .transform(
    (changes) =>
      Object.fromEntries(
        planNames.map((name) => [name, { ...defaultPlans[name], ...changes[name] }]),
      ) as Plans,
  );
