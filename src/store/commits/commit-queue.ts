/**
 * The one way in which a running Intray writes to its database.
 *
 * A caller submits a `Write`. The queue runs the writes that arrive together in one transaction, called a
 * batch, syncs it once, and only then answers them. It keeps four guarantees:
 *
 * 1. A write is all or nothing. If it throws, the queue undoes whatever it had changed.
 * 2. A write's failure is its own. The others in its batch are run again without it.
 * 3. A batch is bounded in rows, bytes and round trips, by `budget.ts`. What does not fit waits for the next.
 * 4. Lanes take turns, so one account's backlog delays another account by at most one batch.
 *
 * The price of the first two is that `run` may be called more than once, and only its last call counts. It
 * should therefore act only on the batch, and leave any other effect to `batch.afterCommit`. The behaviour
 * tests run every write twice, so one that breaks this rule fails them.
 */

import { setImmediate as nextTurn } from "node:timers/promises";
import { IntrayError, isOutage, unavailable } from "../../contract/errors.ts";
import type { Actor } from "../../core/task.ts";
import type { Time } from "../../core/time.ts";
import { touchAccount } from "../accounts/usage.ts";
import type { Transaction } from "../engines/engine.ts";
import type { OpenStore } from "../store.ts";
import { Batch } from "./batch.ts";
import { BatchCache } from "./batch-cache.ts";
import { batchLimits } from "./budget.ts";
import { Lanes } from "./lanes.ts";
import { MeteredTransaction } from "./metered-transaction.ts";

export interface Write<Result> {
  /** Whose turn it takes. `laneOf` gives an actor's lane. */
  lane: string;
  /** Says which rows `run` will read, so that a whole batch's are fetched together. Only speed depends on it. */
  prepare?(batch: Batch): void;
  /** Throws an `IntrayError` to refuse. Refusing before changing anything is cheaper, as nothing must be undone. */
  run(batch: Batch): Promise<Result>;
}

/** A person has a lane apart from their agents, so that they can always stop one that has run wild. */
export function laneOf(actor: Actor): string {
  return actor.kind === "agent" ? actor.accountId : `${actor.kind} ${actor.id}`;
}

export const serverLane = "server";
export const unauthenticatedLane = "unauthenticated";

export interface CommitQueueOptions {
  time(): Time;
  /** Adds what follows from a batch's writes, in the same transaction. It has a budget of its own. */
  beforeCommit(batch: Batch): Promise<void>;
}

interface Waiting extends Write<unknown> {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** One try at committing some writes. */
interface Attempt {
  /** Those that have begun, in order. */
  begun: Waiting[];
  /** Set while the last of those is running, so that a failure can be traced to it. */
  running: boolean;
  answers: (() => void)[];
}

const mostGatheringTurns = 5;
export const mostWaitingInLane = 10_000;

export class CommitQueue {
  /** How many commits have failed because the database could not be written. */
  outages = 0;
  readonly #lanes = new Lanes<Waiting>();
  readonly #metered: MeteredTransaction;
  #cache = new BatchCache();
  #draining?: Promise<void>;

  constructor(
    private readonly store: OpenStore,
    private readonly options: CommitQueueOptions,
  ) {
    this.#metered = new MeteredTransaction(store.engine);
  }

  get waiting(): number {
    return this.#lanes.size;
  }

  submit<Result>({ lane, prepare, run }: Write<Result>): Promise<Result> {
    if (this.#lanes.sizeOf(lane) >= mostWaitingInLane)
      return Promise.reject(unavailable("This account has too many writes waiting."));
    return new Promise((resolve, reject) => {
      this.#lanes.push({ lane, prepare, run, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  /** A write in plain SQL to something of the actor's own account. That account's open pages are told of it. */
  transact<Result>(actor: Actor, work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    const accountId = actor.kind === "agent" ? actor.accountId : actor.id;
    return this.submit({
      lane: laneOf(actor),
      async run({ transaction }) {
        const result = await work(transaction);
        if (accountId) touchAccount(transaction, accountId);
        return result;
      },
    });
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    do {
      await this.#gather();
      await this.#commit();
    } while (this.waiting > 0);
    this.#draining = undefined;
  }

  /** Lets in the requests that are on their sockets, for as long as more keep coming. It never waits on a timer. */
  async #gather(): Promise<void> {
    for (let turns = 0, seen = 0; turns < mostGatheringTurns; turns++, seen = this.waiting) {
      await nextTurn();
      // Two are a create and the claim that it woke, and someone is waiting for that to be quick.
      if (this.waiting === seen || this.waiting <= 2 || this.waiting >= batchLimits.writes) return;
    }
  }

  /** By default it takes the writes that are waiting once it has the write lock, which can take a while. */
  async #commit(writes?: Waiting[]): Promise<void> {
    const attempt: Attempt = { begun: [], running: false, answers: [] };
    let batch: Batch | undefined;
    let failure: { error: unknown } | undefined;
    try {
      await this.store.write(async (transaction) => {
        writes ??= this.#lanes.take(batchLimits.writes);
        batch = this.#newBatch(transaction);
        await this.#run(batch, writes, attempt);
        batch.budget.renew();
        await this.options.beforeCommit(batch);
        await batch.flush();
      });
    } catch (error) {
      failure = { error };
      // Without the write lock nothing has begun, and nothing that is waiting would fare better.
      if (!batch) attempt.begun = writes ??= this.#lanes.take(this.waiting);
    }
    this.#lanes.putBack((writes as Waiting[]).slice(attempt.begun.length));
    this.#lanes.moveToBack(attempt.begun);
    if (failure) return this.#recover(attempt, failure.error);
    batch?.committed();
    for (const answer of attempt.answers) answer();
  }

  #newBatch(transaction: Transaction): Batch {
    if (!this.#cache.isCurrent(transaction) || this.#cache.isFull())
      this.#cache = new BatchCache().markCurrent(transaction);
    return new Batch(this.#metered.begin(transaction), this.store.vault, this.options.time(), this.#cache);
  }

  /** Runs as many of the writes as fit, and always at least one. */
  async #run(batch: Batch, writes: Waiting[], attempt: Attempt): Promise<void> {
    for (const write of writes) {
      if (batch.tasks.wanted >= batchLimits.rows) break;
      write.prepare?.(batch);
    }
    await batch.prefetch();
    for (const write of writes) {
      const changesBefore = batch.changeCount;
      attempt.begun.push(write);
      attempt.running = true;
      try {
        const result = await write.run(batch);
        attempt.answers.push(() => write.resolve(result));
      } catch (error) {
        if (!(error instanceof IntrayError) || isOutage(error) || batch.changeCount > changesBefore)
          throw error;
        // Even a refusal waits for the commit, since it may depend on an earlier write in the batch.
        attempt.answers.push(() => write.reject(error));
      }
      attempt.running = false;
      if (batch.budget.isUsedUp) return;
    }
  }

  /** An outage fails every write. Any other failure is narrowed down until its write is alone in a batch. */
  async #recover({ begun, running }: Attempt, error: unknown): Promise<void> {
    if (isOutage(error)) this.outages++;
    if (begun.length <= 1 || isOutage(error)) {
      for (const { reject } of begun) reject(error);
      return;
    }
    const split = running ? begun.length - 1 : begun.length >> 1;
    await this.#commit(begun.slice(0, split));
    await this.#commit(begun.slice(split));
  }
}
