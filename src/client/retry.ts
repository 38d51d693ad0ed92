import { IntrayError } from "../contract/errors.ts";
import { SECOND } from "../contract/limits.ts";

export interface RetryOptions {
  /**
   * How often to send a call again after a lost reply, `unavailable` or `rate_limited`. Default: 5.
   * With `Infinity` it also sits out `internal` errors and long rate limits.
   */
  retries?: number;
  /** Called with each error that is followed by another try. */
  onRetry?(error: IntrayError): void;
}

const longestPause = 5 * SECOND;

/** Repeats a call for as long as it fails with an `IntrayError` that may pass. */
export async function repeat<Result>(
  { retries = 5, onRetry }: RetryOptions,
  signal: AbortSignal | undefined,
  attempt: () => Promise<Result>,
): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof IntrayError) || tries >= retries) throw error;
      const pause = pauseAfter(error, tries, retries === Number.POSITIVE_INFINITY);
      if (pause === undefined) throw error;
      onRetry?.(error);
      await sleep(pause, signal);
      signal?.throwIfAborted();
    }
  }
}

/** The same for one request over the network, where any other error means that the reply was lost. */
export function retrying<Result>(
  options: RetryOptions,
  signal: AbortSignal | undefined,
  attempt: () => Promise<Result>,
): Promise<Result> {
  return repeat(options, signal, async () => {
    try {
      return await attempt();
    } catch (cause) {
      throw cause instanceof IntrayError ? cause : unreachable(cause as Error);
    }
  });
}

function unreachable(cause: NodeJS.ErrnoException): IntrayError {
  const reason = cause.message || cause.code;
  return new IntrayError(
    "unavailable",
    `Cannot reach Intray: ${reason}. Check the address, and that the server is running (\`intray serve\`).`,
  );
}

/** Undefined when another try would get the same answer, or is too far off to sit and wait for. */
function pauseAfter({ code, details }: IntrayError, tries: number, isPatient: boolean): number | undefined {
  const mayPass = code === "unavailable" || code === "rate_limited" || (isPatient && code === "internal");
  const asked = (details.retry_after ?? 0) * SECOND;
  if (!mayPass || (asked > longestPause && !isPatient)) return undefined;
  return Math.max(asked, Math.min(100 * 2 ** tries, longestPause)) * (1 + Math.random() / 4);
}

/** It ends early when the signal aborts. The website uses this too, so it cannot be Node's own. */
function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    signal?.addEventListener("abort", wake);
  });
}
