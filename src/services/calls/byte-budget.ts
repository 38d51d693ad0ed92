import { MiB } from "../../contract/limits.ts";

/** About what takes a few milliseconds to decrypt and encode. */
const bytesPerTurn = MiB;

/**
 * Lets only so many bytes be in use at once, and makes the rest wait in order. It also lets through only a
 * little in each turn of the event loop, so that a crowd of large requests cannot hold up everyone else's.
 */
export class ByteBudget {
  readonly #waiting: { bytes: number; admit(): void }[] = [];
  #inUse = 0;
  #holders = 0;
  #thisTurn = 0;

  constructor(
    private readonly limit: number,
    private readonly mostHolders = Number.POSITIVE_INFINITY,
  ) {}

  /** Gives nothing to wait for if there is room now. A request larger than the limit goes through alone. */
  take(bytes: number): Promise<void> | undefined {
    if (this.#waiting.length === 0 && this.#tryTaking(bytes)) return undefined;
    return new Promise((admit) => this.#waiting.push({ bytes, admit }));
  }

  giveBack(bytes: number): void {
    this.#inUse -= bytes;
    this.#holders--;
    this.#admitWaiting();
  }

  #tryTaking(bytes: number): boolean {
    if (this.#thisTurn >= bytesPerTurn || (this.#inUse > 0 && this.#inUse + bytes > this.limit)) return false;
    if (this.#holders >= this.mostHolders) return false;
    if (this.#thisTurn === 0) {
      setImmediate(() => {
        this.#thisTurn = 0;
        this.#admitWaiting();
      });
    }
    this.#inUse += bytes;
    this.#holders++;
    this.#thisTurn += bytes;
    return true;
  }

  #admitWaiting(): void {
    while (this.#waiting[0] && this.#tryTaking(this.#waiting[0].bytes)) this.#waiting.shift()?.admit();
  }
}
