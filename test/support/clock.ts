/** Runs with real time, and can also be moved forward. */
export class TestClock {
  #ahead = 0;
  #timers = new Set<{ due: number; fire: (late: number) => unknown; arm: () => void }>();

  now = () => Date.now() + this.#ahead;

  after = (milliseconds, callback) => {
    let real: NodeJS.Timeout;
    const cancel = () => {
      clearTimeout(real);
      this.#timers.delete(timer);
    };
    const timer = {
      due: this.now() + milliseconds,
      fire: (late) => {
        cancel();
        return callback(late);
      },
      arm: () => {
        clearTimeout(real);
        real = setTimeout(() => timer.fire(0), Math.min(timer.due - this.now(), 2 ** 31 - 1));
      },
    };
    this.#timers.add(timer);
    timer.arm();
    return cancel;
  };

  /** Time passes, with the server running. Resolves once the timers that fell due have done their work. */
  advance(milliseconds) {
    return this.#jump(milliseconds, () => 0);
  }

  /** Time passes with the whole machine asleep. */
  suspend(milliseconds) {
    return this.#jump(milliseconds, (timer) => this.now() - timer.due);
  }

  async #jump(milliseconds, lateness) {
    this.#ahead += milliseconds;
    await Promise.all(
      [...this.#timers].map((timer) => (timer.due <= this.now() ? timer.fire(lateness(timer)) : timer.arm())),
    );
  }
}
