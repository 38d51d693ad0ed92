import { LRUCache } from "lru-cache";
import { IntrayError } from "../contract/errors.ts";
import { MINUTE, SECOND } from "../contract/limits.ts";
import type { Clock } from "./clock.ts";

/** A bucket for each caller, which holds a minute's requests and refills evenly. Each server counts its own. */
export class RateLimits {
  readonly #buckets = new LRUCache<string, { used: number; at: number }>({ max: 20_000 });

  constructor(private readonly clock: Clock) {}

  spend(callerId: string, perMinute: number): void {
    const now = this.clock.now();
    let bucket = this.#buckets.get(callerId);
    if (!bucket) {
      bucket = { used: 0, at: now };
      this.#buckets.set(callerId, bucket);
    }
    const refilled = (Math.max(0, now - bucket.at) * perMinute) / MINUTE;
    bucket.used = Math.max(0, Math.min(bucket.used, perMinute) - refilled);
    bucket.at = now;
    if (bucket.used + 1 > perMinute) {
      const retry_after = Math.ceil(((bucket.used + 1 - perMinute) * MINUTE) / perMinute / SECOND);
      throw new IntrayError(
        "rate_limited",
        `The limit is ${perMinute} requests a minute. Try again in ${retry_after} s, and use wait_seconds instead of polling.`,
        { retry_after },
      );
    }
    bucket.used++;
  }
}
