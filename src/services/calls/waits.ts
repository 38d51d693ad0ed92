import { SECOND } from "../../contract/limits.ts";
import type { Notices } from "../../store/engines/notices.ts";
import type { Clock } from "../time/clock.ts";
import type { Call } from "./call.ts";

export interface Watch<Value> {
  topic: string;
  seconds?: number;
  /** `committed` is what this server has just written, if no other notice came with it. */
  read(committed?: Value): Promise<Value>;
  isNews(value: Value): boolean;
}

/** Long polls. A waiter costs a timer and a listener, and does no work until something commits. */
export class Waits {
  readonly #sleepers = new Set<(woken: boolean) => void>();
  #ended = false;

  constructor(
    private readonly clock: Clock,
    private readonly notices: Notices,
  ) {}

  get count(): number {
    return this.#sleepers.size;
  }

  /** True once the server is shutting down. */
  get ended(): boolean {
    return this.#ended;
  }

  /** Reads until there is news. When the time is up it reads once more, since a notice can be lost. */
  async watch<Value>({ topic, seconds, read, isNews }: Watch<Value>, call: Call<unknown>): Promise<Value> {
    if (!seconds) return read();
    const until = this.clock.elapsed() + seconds * SECOND;
    const heard: (Value | undefined)[] = [];
    let wake: (() => void) | undefined;
    // Listening starts before the first read, so that no commit can fall between the two.
    const stop = this.notices.on(topic, (committed) => {
      heard.push(committed as Value | undefined);
      wake?.();
    });
    try {
      for (;;) {
        const notices = heard.splice(0);
        const value = await read(notices.includes(undefined) ? undefined : notices.at(-1));
        if (isNews(value)) return value;
        const woken =
          heard.length > 0 ||
          (await this.sleep(until, call, (wakeUp) => {
            wake = wakeUp;
          }));
        if (call.signal.aborted) return value;
        await call.reauthenticate();
        if (!woken) return read();
      }
    } finally {
      stop();
    }
  }

  /** `until` is on the counter of `clock.elapsed`. True if woken. False if the time ran out, the caller hung up or the server is shutting down. */
  async sleep(until: number, call: Call<unknown>, register: (wake: () => void) => void): Promise<boolean> {
    const { signal, share } = call;
    const left = until - this.clock.elapsed();
    if (left <= 0 || signal.aborted || this.#ended) return false;
    share.count("waits");
    const reserved = share.release();
    const woken = await new Promise<boolean>((resolve) => {
      const end = (woken: boolean): void => {
        this.#sleepers.delete(end);
        signal.removeEventListener("abort", giveUp);
        cancelTimer();
        resolve(woken);
      };
      const giveUp = (): void => end(false);
      const cancelTimer = this.clock.after(left, giveUp);
      signal.addEventListener("abort", giveUp);
      this.#sleepers.add(end);
      register(() => end(true));
    });
    // One commit can wake thousands, and this lets them go on a few at a time.
    if (!signal.aborted) await share.reserve(reserved);
    return woken;
  }

  endAll(): void {
    this.#ended = true;
    for (const end of this.#sleepers) end(false);
  }
}
