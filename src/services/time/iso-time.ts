import { MINUTE } from "../../contract/limits.ts";

const recentMinutes = new Map<number, string>();

/** `toISOString` is slow enough to show in a profile, and most times fall in a minute that it has just written. */
export function isoTime(time: number): string;
export function isoTime(time: number | null): string | null;
export function isoTime(time: number | null): string | null {
  if (time === null) return null;
  const intoMinute = time % MINUTE;
  let minute = recentMinutes.get(time - intoMinute);
  if (!minute) {
    if (recentMinutes.size > 100) recentMinutes.clear();
    minute = new Date(time).toISOString().slice(0, 17);
    recentMinutes.set(time - intoMinute, minute);
  }
  const digits = String(100_000 + intoMinute);
  return `${minute}${digits.slice(1, 3)}.${digits.slice(3)}Z`;
}
