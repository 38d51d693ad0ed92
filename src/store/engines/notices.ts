/** `committed` is the topic's new value, if this process wrote it and says so. */
type Listener = (committed?: unknown) => void;

/**
 * Tells waiters that something they watch has committed. A notice is only a hint to read again.
 * Topics include `task:ID`, `inbox:MAILBOX`, `queue:MAILBOX`, `account:ID` and `table:NAME`.
 */
export class Notices {
  readonly #listeners = new Map<string, Set<Listener>>();

  /** Gives the function that stops listening. */
  on(topic: string, listener: Listener): () => void {
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(topic);
    };
  }

  emit(topics: Iterable<string>, values?: Map<string, unknown>): void {
    for (const topic of topics) {
      for (const listener of this.#listeners.get(topic) ?? []) listener(values?.get(topic));
    }
  }

  /** For when notices may have been missed. */
  emitAll(): void {
    this.emit([...this.#listeners.keys()]);
  }
}
