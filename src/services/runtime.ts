import type { Logger } from "pino";
import { IntrayError } from "../contract/errors.ts";
import { defaultPlans, type Plans } from "../contract/plans.ts";
import type { Batch } from "../store/commits/batch.ts";
import { CommitQueue, serverLane } from "../store/commits/commit-queue.ts";
import { readMeta, writeMeta } from "../store/meta.ts";
import { type OpenStore, openStore, type StoreOptions } from "../store/store.ts";
import { type Census, takeCensus } from "../store/tasks/census.ts";
import { Contents } from "../store/tasks/contents.ts";
import { Capacity } from "./calls/capacity.ts";
import { RateLimits } from "./calls/rate-limits.ts";
import { Waits } from "./calls/waits.ts";
import { Dispatcher } from "./deliveries/dispatcher.ts";
import { Sender } from "./deliveries/sender.ts";
import { Agents } from "./mailboxes/agents.ts";
import type { Services } from "./services.ts";
import { Sweeper } from "./sweeper.ts";
import { ClaimLines } from "./tasks/claim-lines.ts";
import { applyConsequences } from "./tasks/consequences.ts";
import { ErasureDates } from "./tasks/erasure-dates.ts";
import { type Clock, systemClock } from "./time/clock.ts";
import { ServerClock } from "./time/server-clock.ts";

export interface RuntimeOptions extends StoreOptions {
  /** By default, where a server last listened. */
  url?: string;
  log: Logger;
  clock?: Clock;
  plans?: Plans;
  /** Origins that may receive webhooks though they are not public HTTPS addresses. */
  allowWebhookOrigins?: string[];
}

/** The services and their background jobs. Opening it starts no job, so `admin` can use it beside a server. */
export class Runtime implements Services {
  url = "";
  hasDeliveries = true;
  readonly log: Logger;
  readonly clock: ServerClock;
  readonly plans: Plans;
  readonly store: Services["store"];
  readonly commits: CommitQueue;
  readonly contents: Contents;
  readonly agents: Agents;
  readonly erasureDates: ErasureDates;
  readonly rateLimits: RateLimits;
  readonly capacity = new Capacity();
  readonly waits: Waits;
  readonly claimLines: ClaimLines;
  readonly sender = new Sender();
  readonly sweeper: Sweeper;
  readonly dispatcher: Dispatcher;
  /** Aborts when the data's schema or key has changed under this process, which can then no longer write. */
  readonly outdated: AbortSignal;
  readonly #closeStore: () => Promise<void>;

  static async open(options: RuntimeOptions): Promise<Runtime> {
    const store = await openStore(options);
    try {
      const runtime = new Runtime(store, options);
      runtime.url = options.url ?? (await readMeta(store, "url")) ?? "";
      await Promise.all([runtime.clock.load(), runtime.erasureDates.load()]);
      return runtime;
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  private constructor(store: OpenStore, options: RuntimeOptions) {
    const clock = new ServerClock(options.clock ?? systemClock, store);
    this.log = options.log;
    this.clock = clock;
    this.plans = options.plans ?? defaultPlans;
    this.store = store;
    this.commits = new CommitQueue(store, {
      time: () => clock.time(),
      beforeCommit: (batch) => this.#beforeCommit(batch),
    });
    this.contents = new Contents(store);
    this.agents = new Agents(store, this.commits, clock);
    this.erasureDates = new ErasureDates(store, this.plans);
    this.rateLimits = new RateLimits(clock);
    this.waits = new Waits(clock, store.notices);
    this.claimLines = new ClaimLines(store.notices);
    this.sender.allow(options.allowWebhookOrigins ?? []);
    this.sweeper = new Sweeper(this);
    this.dispatcher = new Dispatcher(this);
    this.outdated = store.outdated;
    this.#closeStore = store.close;
  }

  async #beforeCommit(batch: Batch): Promise<void> {
    await applyConsequences(this, batch);
    await this.dispatcher.enqueue(batch);
    if (batch.wrote("accounts")) await this.erasureDates.load(batch);
    batch.afterCommit(() => {
      for (const change of batch.changes) this.contents.remember(change);
    });
  }

  async startJobs(): Promise<void> {
    await this.sweeper.start();
    await this.dispatcher.start();
  }

  /** Records where the server listens, so that `admin` can put that address in the credentials that it makes. */
  publishUrl(url: string): Promise<void> {
    this.url = url;
    return this.commits.submit({
      lane: serverLane,
      run: ({ transaction }) => writeMeta(transaction, "url", url),
    });
  }

  /** Throws the reason why this server should not be sent requests, if there is one. */
  async checkHealth(): Promise<void> {
    const unhealthy = (cause: string): IntrayError =>
      new IntrayError("unavailable", cause, { retry_after: 1 });
    if (this.waits.ended) throw unhealthy("The server is shutting down.");
    await readMeta(this.store, "schema_version");
    if (!this.sweeper.healthy)
      throw unhealthy("The server cannot write to its database, or its background work fails. See its log.");
  }

  census(): Promise<Census> {
    return takeCensus(this.store);
  }

  /** Lets every accepted write finish, then closes the store. */
  async close(): Promise<void> {
    this.waits.endAll();
    await Promise.all([this.sweeper.stop(), this.dispatcher.stop()]);
    await this.commits.idle();
    await this.#closeStore();
  }
}
