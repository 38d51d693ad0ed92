import { createHash } from "node:crypto";

/** How one system does the measured work. */
export interface Driver {
  /** One unit of work, start to finish. Each slot has at most one under way. */
  work(slot: number): Promise<void>;
  /** Creates one task while a worker is idle, and gives the milliseconds until the worker has it. */
  pickup?(): Promise<number>;
  /** How many results the system has stored, where only its own library can tell. */
  count?(): Promise<number>;
}

export const inFlight = 64;

/** 1 KiB each. They are the same in every process, and do not compress. */
export const [request, result] = ["request", "result"].map((seed) =>
  createHash("shake256", { outputLength: 768 }).update(seed).digest("base64"),
) as [string, string];

/** For queue libraries, which hand work to a callback: ties a job's id to the slot that waits for it. */
export class Jobs {
  readonly #waiting = new Map<string, { taken?: number; finish(): void }>();
  #next = 0;

  /** Adds a job and waits until it is done. Gives the milliseconds until a worker took it. */
  async run(add: (id: string) => Promise<unknown>): Promise<number> {
    const id = `job-${this.#next++}`;
    const { promise, resolve } = Promise.withResolvers<void>();
    const job: { taken?: number; finish(): void } = { finish: resolve };
    this.#waiting.set(id, job);
    const start = performance.now();
    await Promise.all([add(id), promise]);
    this.#waiting.delete(id);
    return (job.taken as number) - start;
  }

  taken(id: string): void {
    const job = this.#waiting.get(id);
    if (job) job.taken = performance.now();
  }

  finished(id: string): void {
    this.#waiting.get(id)?.finish();
  }
}
