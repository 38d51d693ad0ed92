/** Runs with real time, and can also be moved. */
export class TestClock {
  /** How far each of the three has been moved: the time of day, the counter, and the time spent awake. */
  #moved = { now: 0, elapsed: 0, awake: 0 };
  #timers = new Set<{ due: number; fire: () => unknown; arm: () => void }>();
  #running = new Set<Promise<unknown>>();

  now = () => Date.now() + this.#moved.now;

  elapsed = () => performance.now() + this.#moved.elapsed;

  #awake = () => performance.now() + this.#moved.awake;

  after = (milliseconds, callback) => {
    let real: NodeJS.Timeout;
    const began = this.#awake();
    const cancel = () => {
      clearTimeout(real);
      this.#timers.delete(timer);
    };
    const timer = {
      due: this.elapsed() + milliseconds,
      fire: () => {
        cancel();
        const work = Promise.resolve(callback(Math.round(this.#awake() - began))).finally(() =>
          this.#running.delete(work),
        );
        this.#running.add(work);
        return work;
      },
      arm: () => {
        clearTimeout(real);
        real = setTimeout(timer.fire, Math.min(timer.due - this.elapsed(), 2 ** 31 - 1));
      },
    };
    this.#timers.add(timer);
    timer.arm();
    return cancel;
  };

  /** Time passes, with the server running. Resolves once the timers that fell due have done their work. */
  advance(milliseconds) {
    return this.#move(milliseconds, ["now", "elapsed", "awake"]);
  }

  /** Time passes with the whole machine asleep. */
  suspend(milliseconds) {
    return this.#move(milliseconds, ["now", "elapsed"]);
  }

  /** The time of day is set ahead or back, at this very instant. No time passes. */
  step(milliseconds) {
    this.#moved.now += milliseconds;
  }

  async #move(milliseconds, clocks) {
    // A timer that is at work has yet to set its next one, which would then miss this time.
    while (this.#running.size > 0) await Promise.all(this.#running);
    for (const clock of clocks) this.#moved[clock] += milliseconds;
    await Promise.all(
      [...this.#timers].map((timer) => (timer.due <= this.elapsed() ? timer.fire() : timer.arm())),
    );
  }
}
