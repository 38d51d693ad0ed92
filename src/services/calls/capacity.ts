import { IntrayError } from "../../contract/errors.ts";
import { KiB, limits, MiB } from "../../contract/limits.ts";
import { ByteBudget } from "./byte-budget.ts";

/** A request or reply below this size is bounded well enough by the number of open requests. */
export const smallBytes = 16 * KiB;

/** What a read is taken to cost before anything is known of its reply. It paces a crowd of small ones. */
export const readBytes = 64 * KiB;

/** All accounts share a few connections to PostgreSQL, and one account's long line for them would delay the rest. */
const repliesAtOnce = 24;

const slots = {
  requests: { limit: "openRequests", what: "requests" },
  waits: { limit: "openWaits", what: "waits and streams" },
  transfers: { limit: "openTransfers", what: "uploads and downloads" },
} as const;

type Slot = keyof typeof slots;

/** One request's part of what its account may use of the server. */
export interface Share {
  /** Counts the request as one of that kind until it ends, or refuses it. */
  count(slot: "waits" | "transfers"): void;
  /** Waits until there is room for a reply of up to this size. Call it before reading anything large. */
  reserve(bytes: number): Promise<void> | undefined;
  /** Gives the room back while the request sleeps. Gives the size that was reserved. */
  release(): number;
}

/** What one account is using. */
class Use {
  readonly open: Record<Slot, number> = { requests: 0, waits: 0, transfers: 0 };
  readonly requestBytes = new ByteBudget(limits.requestBytesAtOnce);
  readonly replyBytes = new ByteBudget(limits.replyBytesAtOnce, repliesAtOnce);
}

/**
 * Bounds the memory that any one account can make this server hold, so that it can harm only itself. Too many
 * requests are refused, and too many bytes wait their turn. `lane` names the account, as in the commit queue.
 */
export class Capacity {
  readonly #uses = new Map<string, Use>();

  /** The caller must end the share once the reply has been sent, or abandoned. */
  open(lane: string): RequestShare {
    const use = this.#uses.get(lane) ?? new Use();
    const share = new RequestShare(use, () => use.open.requests === 0 && this.#uses.delete(lane));
    this.#uses.set(lane, use);
    return share;
  }

  /** For work that is not an HTTP request. */
  async during<Result>(lane: string, work: (share: Share) => Promise<Result>): Promise<Result> {
    const share = this.open(lane);
    return work(share).finally(() => share.end());
  }
}

export class RequestShare implements Share {
  /** The size of the request's body, which stays in memory for as long as the request does. */
  bodyBytes = 0;
  readonly #slots: Record<Slot, number> = { requests: 0, waits: 0, transfers: 0 };
  readonly #bytes = { requestBytes: 0, replyBytes: 0 };
  #ended = false;

  constructor(
    private readonly use: Use,
    private readonly onEnd: () => void,
  ) {
    this.#take("requests", 1);
  }

  count(slot: "waits" | "transfers"): void {
    if (this.#slots[slot] > 0 || this.#ended) return;
    // A wait must not keep other requests' bodies out for as long as it lasts, so it pays for its own in slots.
    this.#take(slot, slot === "waits" ? 1 + Math.floor(this.bodyBytes / smallBytes) : 1);
    this.#giveBack("requestBytes");
  }

  reserveBody(bytes: number): Promise<void> | undefined {
    return this.#reserve("requestBytes", bytes);
  }

  reserve(bytes: number): Promise<void> | undefined {
    return this.#reserve("replyBytes", bytes);
  }

  release(): number {
    return this.#giveBack("replyBytes");
  }

  end(): void {
    if (this.#ended) return;
    this.#ended = true;
    for (const slot of Object.keys(slots) as Slot[]) this.use.open[slot] -= this.#slots[slot];
    this.#giveBack("requestBytes");
    this.#giveBack("replyBytes");
    this.onEnd();
  }

  #take(slot: Slot, count: number): void {
    const [most, what] = [limits[slots[slot].limit], slots[slot].what];
    if (this.use.open[slot] + count > most) {
      const message = `This account has its limit of ${most} ${what} open. Try again when one has ended.`;
      throw new IntrayError("rate_limited", message, { retry_after: 1 });
    }
    this.use.open[slot] += count;
    this.#slots[slot] = count;
  }

  #reserve(kind: "requestBytes" | "replyBytes", bytes: number): Promise<void> | undefined {
    if (bytes <= Math.max(smallBytes, this.#bytes[kind])) return undefined;
    // Waiting for more while holding some could leave every request waiting for the others.
    this.#giveBack(kind);
    const hold = (): void => {
      this.#bytes[kind] += bytes;
      if (!this.#ended) return;
      this.#giveBack(kind);
      throw new IntrayError("unavailable", "The caller has hung up.");
    };
    return this.use[kind].take(bytes)?.then(hold) ?? void hold();
  }

  #giveBack(kind: "requestBytes" | "replyBytes"): number {
    const bytes = this.#bytes[kind];
    this.#bytes[kind] = 0;
    if (bytes > 0) this.use[kind].giveBack(bytes);
    return bytes;
  }
}

/**
 * The share of several calls whose replies go out as one. Room for them all is reserved when the first large
 * one asks. A call that would pass the limit has been carried out, and only its reply is refused.
 */
export function sharedByPack(share: Share): Share {
  let total = 0;
  let reserved: Promise<void> | undefined;
  return {
    count: (slot) => share.count(slot),
    release: () => 0,
    reserve(bytes) {
      if (bytes <= readBytes) return undefined;
      if (total > 0 && total + bytes > limits.packReplyBytes) {
        const message =
          `The replies in one pack may total ${limits.packReplyBytes / MiB} MiB, and this one does not fit. ` +
          "Send the call again by itself, with the same request key.";
        throw new IntrayError("unavailable", message, { field: "calls", retry_after: 1 });
      }
      if (total === 0) reserved = share.reserve(Math.max(bytes, limits.packReplyBytes));
      total += bytes;
      return reserved;
    },
  };
}
