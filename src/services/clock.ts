export interface Clock {
  now(): number;
  /**
   * Calls back once, and says how many milliseconds late that is: many, after the machine has slept.
   * Gives the function that cancels the call.
   */
  after(milliseconds: number, callback: (late: number) => void): () => void;
}

export const systemClock: Clock = {
  now: Date.now,
  after(milliseconds, callback) {
    const due = Date.now() + milliseconds;
    const timer = setTimeout(() => callback(Date.now() - due), milliseconds);
    return () => clearTimeout(timer);
  },
};
