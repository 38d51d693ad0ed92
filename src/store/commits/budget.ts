import { MiB } from "../../contract/limits.ts";
import type { EngineName } from "../engines/engine.ts";

/** Each is about what takes a few dozen milliseconds. A round trip to SQLite is only a function call. */
export const batchLimits = {
  writes: 256,
  rows: 256,
  bytes: MiB,
  roundTrips: { postgres: 8, sqlite: 512 },
};

/** What a batch has cost so far. It takes no more work once any limit is reached, so one write may overshoot. */
export class Budget {
  rows = 0;
  bytes = 0;
  roundTrips = 0;
  /** The bytes from before the last renewal. */
  #earlierBytes = 0;

  constructor(private readonly engine: EngineName) {}

  get isUsedUp(): boolean {
    return (
      this.rows >= batchLimits.rows ||
      this.bytes >= batchLimits.bytes ||
      this.roundTrips >= batchLimits.roundTrips[this.engine]
    );
  }

  get rowsLeft(): number {
    return Math.max(0, batchLimits.rows - this.rows);
  }

  get totalBytes(): number {
    return this.#earlierBytes + this.bytes;
  }

  /** Makes the current write the batch's last. It is for writes that come in crowds and share no round trips. */
  useUp(): void {
    this.roundTrips = Math.max(this.roundTrips, batchLimits.roundTrips[this.engine]);
  }

  renew(): void {
    this.#earlierBytes += this.bytes;
    [this.rows, this.bytes, this.roundTrips] = [0, 0, 0];
  }
}
