import { setImmediate as nextTurn } from "node:timers/promises";
import { IntrayError, unavailable } from "../../contract/errors.ts";
import type { Time } from "../../core/time.ts";
import type { Store } from "../store.ts";
import { Batch } from "./batch.ts";
import { Memory } from "./batch-cache.ts";

export interface Write<Result> {
  /** Says which rows `run` will read, so that a whole batch's are fetched together. Only speed rests on it. */
  prepare?(batch: Batch): void;
  /** Throws an `IntrayError` to refuse. It may run twice, so it must touch nothing outside the batch. */
  run(batch: Batch): Promise<Result>;
}

export interface CommitQueueOptions {
  time(): Time;
  /** Adds what follows from a batch's writes, in the same transaction. */
  beforeCommit(batch: Batch): Promise<void>;
  afterCommit(batch: Batch): void;
}

interface Waiting {
  write: Write<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const largestBatch = 256;
const mostTurns = 5;
export const mostWaitingWrites = 10_000;

/** Commits the writes that arrive together in one transaction, with one sync, and only then answers them. */
export class CommitQueue {
  readonly #waiting: Waiting[] = [];
  #memory = new Memory();
  #draining?: Promise<void>;
  /** How many commits have failed because the database could not be written. */
  outages = 0;

  constructor(
    private readonly store: Store,
    private readonly options: CommitQueueOptions,
  ) {}

  get waiting(): number {
    return this.#waiting.length;
  }

  submit<Result>(write: Write<Result>): Promise<Result> {
    if (this.waiting >= mostWaitingWrites)
      return Promise.reject(unavailable("The server has too many writes waiting."));
    return new Promise((resolve, reject) => {
      this.#waiting.push({ write, resolve, reject });
      this.#draining ??= this.#drain();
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
    for (let turns = 0, seen = 0; turns < mostTurns; turns++, seen = this.waiting) {
      await nextTurn();
      // Two are a create and the claim that it woke, and someone is waiting for that to be quick.
      if (this.waiting === seen || this.waiting <= 2 || this.waiting >= largestBatch) return;
    }
  }

  #take(): Waiting[] {
    return this.#waiting.splice(0, largestBatch);
  }

  /** By default, the writes that are waiting once it has the write lock, which can take a round trip or more. */
  async #commit(writes?: Waiting[]): Promise<void> {
    const answers: (() => void)[] = [];
    let committed: Batch;
    try {
      committed = await this.store.write(async (transaction) => {
        writes ??= this.#take();
        if (!this.#memory.holds(transaction) || this.#memory.isFull())
          this.#memory = new Memory().stamp(transaction);
        const batch = new Batch(transaction, this.store.vault, this.options.time(), this.#memory);
        for (const { write } of writes) write.prepare?.(batch);
        for (const { write, resolve, reject } of writes) {
          try {
            const result = await write.run(batch);
            answers.push(() => resolve(result));
          } catch (error) {
            if (!(error instanceof IntrayError) || error.code === "unavailable") throw error;
            // Even a refusal waits for the commit, since it may rest on an earlier write in the batch.
            answers.push(() => reject(error));
          }
        }
        await this.options.beforeCommit(batch);
        await batch.flush();
        return batch;
      });
    } catch (error) {
      return this.#recover(writes ?? this.#take(), error);
    }
    this.options.afterCommit(committed);
    for (const answer of answers) answer();
  }

  /** An outage fails every write. Any other fault is narrowed down to the write that caused it. */
  async #recover(writes: Waiting[], error: unknown): Promise<void> {
    if (error instanceof IntrayError && error.code === "unavailable") this.outages++;
    if (writes.length === 1 || error instanceof IntrayError) {
      for (const { reject } of writes) reject(error);
      return;
    }
    const half = writes.length >> 1;
    await this.#commit(writes.slice(0, half));
    await this.#commit(writes.slice(half));
  }
}
