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
});

export type Plan = z.output<typeof plan>;

export const planNames = ["standard", "max"] as const;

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
  },
  max: {
    tasks: 1_000_000,
    bytes: 10_240 * MiB,
    file_bytes: 102_400 * MiB,
    revisions: 1024,
    requests_per_minute: 3_000_000,
    queues: true,
  },
};

/** The operator's plans file. Whatever it leaves out keeps its default. */
export const plansFile = z
  .strictObject({ standard: plan.partial().optional(), max: plan.partial().optional() })
  .transform(
    ({ standard, max }): Plans => ({
      standard: { ...defaultPlans.standard, ...standard },
      max: { ...defaultPlans.max, ...max },
    }),
  );
