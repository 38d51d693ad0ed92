import type { Logger } from "pino";
import { defaultPlans, type Plans } from "../contract/plans.ts";
import { CommitQueue } from "../store/commits/commit-queue.ts";
import type { Store } from "../store/store.ts";
import { Contents } from "../store/tasks/contents.ts";
import { RateLimits } from "./calls/rate-limits.ts";
import { Waits } from "./calls/waits.ts";
import { Outbox } from "./deliveries/outbox.ts";
import { Agents } from "./mailboxes/agents.ts";
import { Sweeper } from "./sweeper.ts";
import { ClaimLines } from "./tasks/claim-lines.ts";
import { applyConsequences } from "./tasks/consequences.ts";
import { Damage } from "./tasks/damage.ts";
import { Retention } from "./tasks/retention.ts";
import { type Clock, systemClock } from "./time/clock.ts";
import { ServerClock } from "./time/server-clock.ts";

export interface ServiceOptions {
  /** The origin at which people and agents reach the server. */
  url: string;
  log: Logger;
  clock?: Clock;
  plans?: Plans;
  /** Origins that may receive webhooks though they are not public HTTPS addresses. */
  allowWebhookOrigins?: string[];
}

/** Everything that a use case may need. Making it starts nothing, so `admin` can use it beside a server. */
export class Services {
  url: string;
  readonly log: Logger;
  readonly clock: ServerClock;
  readonly plans: Plans;
  readonly allowWebhookOrigins: string[];
  readonly agents: Agents;
  readonly rateLimits: RateLimits;
  readonly contents: Contents;
  readonly commits: CommitQueue;
  readonly waits: Waits;
  readonly claimLines: ClaimLines;
  readonly sweeper: Sweeper;
  readonly outbox: Outbox;
  readonly retention: Retention;
  readonly damage: Damage;

  constructor(
    readonly store: Store,
    {
      url,
      log,
      clock: machine = systemClock,
      plans = defaultPlans,
      allowWebhookOrigins = [],
    }: ServiceOptions,
  ) {
    const clock = new ServerClock(machine, store);
    this.url = url;
    this.log = log;
    this.clock = clock;
    this.plans = plans;
    this.allowWebhookOrigins = allowWebhookOrigins;
    this.agents = new Agents(store, clock);
    this.rateLimits = new RateLimits(clock);
    this.contents = new Contents(store);
    this.commits = new CommitQueue(store, {
      time: () => clock.time(),
      beforeCommit: async (batch) => {
        await applyConsequences(this, batch);
        await this.outbox.enqueue(batch);
      },
      afterCommit: ({ changes }) => {
        for (const change of changes) this.contents.remember(change);
      },
    });
    this.waits = new Waits(clock, store.notices);
    this.claimLines = new ClaimLines(store.notices);
    this.sweeper = new Sweeper(this);
    this.outbox = new Outbox(this);
    this.retention = new Retention(this);
    this.damage = new Damage(this);
  }

  async startJobs(): Promise<void> {
    await this.retention.reloadAccounts();
    await this.sweeper.start();
    await this.outbox.start();
  }

  /** Lets every accepted write finish, then closes the store. */
  async close(): Promise<void> {
    this.waits.endAll();
    await Promise.all([this.sweeper.stop(), this.outbox.stop()]);
    await this.commits.idle();
    await this.store.close();
  }
}
