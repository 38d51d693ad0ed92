import type { Logger } from "pino";
import type { Plans } from "../contract/plans.ts";
import type { CommitQueue } from "../store/commits/commit-queue.ts";
import type { Store } from "../store/store.ts";
import type { Contents } from "../store/tasks/contents.ts";
import type { Capacity } from "./calls/capacity.ts";
import type { RateLimits } from "./calls/rate-limits.ts";
import type { Waits } from "./calls/waits.ts";
import type { Sender } from "./deliveries/sender.ts";
import type { Agents } from "./mailboxes/agents.ts";
import type { ClaimLines } from "./tasks/claim-lines.ts";
import type { ErasureDates } from "./tasks/erasure-dates.ts";
import type { ServerClock } from "./time/server-clock.ts";

/** Everything that a use case may need. `Runtime` makes it. Nothing here calls a use case in turn. */
export interface Services {
  /** The origin at which people and agents reach the server. */
  url: string;
  log: Logger;
  clock: ServerClock;
  plans: Plans;
  /** For reading. */
  store: Store;
  /** For writing. */
  commits: CommitQueue;
  contents: Contents;
  agents: Agents;
  erasureDates: ErasureDates;
  rateLimits: RateLimits;
  capacity: Capacity;
  waits: Waits;
  claimLines: ClaimLines;
  sender: Sender;
  /** While this is false, a reader of history need not look for deliveries. */
  hasDeliveries: boolean;
}
