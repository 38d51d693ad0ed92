import { DAY, HOUR, MINUTE, SECOND } from "../../../src/contract/limits.ts";
import type { Plan } from "../../../src/contract/plans.ts";

export function formatCount(count: number): string {
  return count.toLocaleString("en");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${formatCount(Number((bytes / 1024 ** power).toFixed(1)))} ${units[power]}`;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < MINUTE) return `${Math.round(milliseconds / SECOND)} s`;
  if (milliseconds < HOUR) return `${Math.round(milliseconds / MINUTE)} min`;
  if (milliseconds < 2 * DAY) return `${Math.round(milliseconds / HOUR)} h`;
  return `${Math.round(milliseconds / DAY)} days`;
}

export function formatRelative(time: number, now: number): string {
  const distance = Math.abs(now - time);
  if (distance < MINUTE) return "just now";
  return time < now ? `${formatDuration(distance)} ago` : `in ${formatDuration(distance)}`;
}

export function formatRetention({ retention_days }: Plan): string {
  return retention_days === null
    ? "Tasks are kept until they are deleted."
    : `Tasks are erased ${plural(retention_days, "day")} after their deadline.`;
}

const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function formatMoment(time: number): string {
  return moment.format(time);
}

const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const fractionsOfCents = new Intl.NumberFormat("en", {
  style: "currency",
  currency: "USD",
  maximumSignificantDigits: 2,
});

/** An amount below a cent keeps its digits, since "$0.00" would say that the work was free. */
export function formatDollars(amount: number): string {
  return (amount > 0 && amount < 0.01 ? fractionsOfCents : dollars).format(amount);
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 12);
}

/** The start of a text, without half a character at its end. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/\p{Cs}$/u, "");
}
