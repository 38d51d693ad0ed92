/** The machine's clock. Tests supply their own. */
export interface Clock {
  /** The time of day, which can jump either way. */
  now(): number;
  /** Milliseconds on a counter that never jumps. Use it to measure waits and rates. */
  elapsed(): number;
  /**
   * Calls back once, and says for how many milliseconds the process has certainly been running since.
   * That leaves out any time for which the machine slept. Gives the function that cancels the call.
   */
  after(milliseconds: number, callback: (ran: number) => void): () => void;
}

export const systemClock: Clock = {
  now: Date.now,
  elapsed: () => performance.now(),
  after(milliseconds, callback) {
    const timer = setTimeout(() => callback(milliseconds), milliseconds);
    return () => clearTimeout(timer);
  },
};
