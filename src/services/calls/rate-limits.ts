import { LRUCache } from "lru-cache";
import { IntrayError } from "../../contract/errors.ts";
import { HOUR, MINUTE, SECOND } from "../../contract/limits.ts";
import type { Clock } from "../time/clock.ts";

/** A bucket for each caller, which holds one period's allowance and refills evenly. Each server counts its own. */
export class RateLimits {
  readonly #buckets = new LRUCache<string, { used: number; at: number }>({ max: 20_000 });

  constructor(private readonly clock: Clock) {}

  /** `complaint` opens the refusal, and says what there was too much of. */
  spend(key: string, perMinute: number, complaint: string): void {
    const wait = this.#take(key, 1, perMinute, MINUTE);
    if (wait > 0) throw refusal(`${complaint} The limit is ${perMinute} a minute.`, wait);
  }

  /**
   * Messages are kept for a fixed time, so a limit on their rate is a limit on the disk that they take.
   * Gives the function that refunds the bytes, for a message that is not stored after all.
   */
  spendOnMessage(accountId: string, bytes: number, perHour: number): () => void {
    const [key, cost] = [`messages ${accountId}`, Math.min(bytes, perHour)];
    const wait = this.#take(key, cost, perHour, HOUR);
    if (wait > 0) throw refusal(`The limit is ${perHour} bytes of messages an hour for this account.`, wait);
    return () => void this.#take(key, -cost, perHour, HOUR);
  }

  /** Gives 0 if there was room, or else the milliseconds until there will be. */
  #take(key: string, cost: number, allowance: number, period: number): number {
    const now = this.clock.elapsed();
    let bucket = this.#buckets.get(key);
    if (!bucket) {
      bucket = { used: 0, at: now };
      this.#buckets.set(key, bucket);
    }
    const refilled = ((now - bucket.at) * allowance) / period;
    bucket.used = Math.max(0, Math.min(bucket.used, allowance) - refilled);
    bucket.at = now;
    if (bucket.used + cost > allowance) return ((bucket.used + cost - allowance) * period) / allowance;
    bucket.used += cost;
    return 0;
  }
}

function refusal(reason: string, wait: number): IntrayError {
  const retry_after = Math.ceil(wait / SECOND);
  return new IntrayError("rate_limited", `${reason} Try again in ${retry_after} s.`, { retry_after });
}
