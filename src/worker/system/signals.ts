/** Calls `listener` when the signal aborts, or now if it has. Gives a function that stops listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener();
  signal.addEventListener("abort", listener, { once: true });
  return () => signal.removeEventListener("abort", listener);
}

/** Stops waiting when the signal aborts. The work itself goes on. */
export function unlessAborted<Value>(signal: AbortSignal, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(stopListening);
  });
}

/** Waits for work that is welcome but not needed: for at most this long, and whether or not it succeeds. */
export async function allow(milliseconds: number, work: Promise<unknown>): Promise<void> {
  await unlessAborted(AbortSignal.timeout(milliseconds), work).catch(() => {});
}
