let counter = 0;
let origin = "";

function randomHex(bytes: number): string {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** The first 12 characters of every id made at `time`. Earlier ids sort below it. */
export function idPrefix(time: number): string {
  return time.toString(16).padStart(12, "0");
}

/**
 * 32 hex characters that sort by creation: the time, a counter, and randomness.
 * Ordered ids keep index writes on a few pages. They are unique, not secret.
 */
export function newId(now: number): string {
  origin ||= randomHex(5);
  // The counter is never reset, because `now` can go back between calls: a batch keeps the time when it began.
  return idPrefix(now) + (counter++).toString(16).padStart(10, "0") + origin;
}

/**
 * An id that sorts after `newest`, even if that was made by a clock that is ahead of this one. Queues and
 * cursors rely on that order, so the time in such an id may be later than the true one.
 */
export function idAfter(newest: string, now: number): string {
  const id = newId(now);
  if (id > newest) return id;
  const timeAndCounter = BigInt(`0x${newest.slice(0, 22)}`) + 1n;
  return timeAndCounter.toString(16).padStart(22, "0") + origin;
}

export const idPattern = /^[0-9a-f]{32}$/;

export function timeOfId(id: string): number {
  return Number.parseInt(id.slice(0, 12), 16);
}
