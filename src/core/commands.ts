import type { NewArtifact, Part } from "../contract/parts.ts";
import type { Plan } from "../contract/plans.ts";
import type { Action, State } from "../contract/statuses.ts";
import type { Signature, TaskError } from "../contract/task.ts";
import type { Actor, AttachedFile, Details, Report } from "./task.ts";
import type { Time } from "./time.ts";

/** What someone asks of an existing task. Each action reads the fields that concern it. */
export interface Command {
  action: Exclude<Action, "create">;
  /** The revision that the caller last saw. */
  revision?: number;
  attempt?: number;
  note?: string;
  progress?: number;
  leaseSeconds?: number;
  result?: Part;
  artifacts?: NewArtifact[];
  error?: TaskError;
  options?: string[];
  approvalId?: string;
  optional?: boolean;
  signature?: Signature;
  expiresAt?: number;
  /** Where a `transition` goes. */
  state?: State;
  title?: string;
  input?: Part[];
  details?: Details;
  report?: Report;
  file?: Omit<AttachedFile, "by" | "revision">;
}

export interface Usage {
  tasks: number;
  bytes: number;
}

/** All that a rule may know of the world besides the task. The plan and usage are the requester's. */
export interface Situation extends Time {
  actor: Actor;
  plan: Plan;
  usage: Usage;
  /** For a subtask, the deadline that was chosen for its parent. */
  latestDeadline?: number;
}
