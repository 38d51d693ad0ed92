/**
 * Tells waiters that something they watch has committed. A notice is only a hint to read again.
 * Topics are `task:ID`, `inbox:MAILBOX`, `queue:MAILBOX` and `account:ID`.
 */
export class Notices {
  readonly #listeners = new Map<string, Set<() => void>>();

  /** Gives the function that stops listening. */
  on(topic: string, listener: () => void): () => void {
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(topic);
    };
  }

  emit(topics: Iterable<string>): void {
    for (const topic of topics) {
      for (const listener of this.#listeners.get(topic) ?? []) listener();
    }
  }

  /** For when notices may have been missed. */
  emitAll(): void {
    this.emit([...this.#listeners.keys()]);
  }
}
