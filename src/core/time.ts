import { HOUR, SECOND } from "../contract/limits.ts";

/**
 * One instant on both of Intray's clocks.
 *
 * `now` is the time of day. It dates history and ends the deadlines that someone chose, and it can jump.
 * `uptime` advances only while a server runs and can write. Leases and default deadlines are measured in
 * it, so that no outage, sleep or change of the clock counts against a worker.
 */
export interface Time {
  now: number;
  uptime: number;
}

/** The time of day at which `uptime` will be reached, if no outage comes first. */
export function timeOfDay(uptime: number, time: Time): number {
  return uptime + time.now - time.uptime;
}

/** What the servers of one database share, so that they agree on the uptime. */
export interface ClockState {
  uptime: number;
  /** The time of day minus the uptime. It changes only with an outage or a jump of the clock. */
  offset: number;
  /** The lowest offset of the last full trial period. Erasure goes by this one. */
  trustedOffset: number;
  trial: { since: number; lowestOffset: number };
}

/** A smaller difference between the two clocks is the ordinary lateness of timers. */
export const clockTolerance = SECOND;

/** How long a server must run after a jump ahead before the new time may erase anything. */
export const trialPeriod = HOUR;

export function newClockState(now: number): ClockState {
  return { uptime: now, offset: 0, trustedOffset: 0, trial: { since: now, lowestOffset: 0 } };
}

/** `counted` is the uptime as this server has counted it. Another server may have counted further. */
export function advanceClock(stored: ClockState, now: number, counted: number): ClockState {
  const expected = Math.max(stored.uptime, counted);
  const offset = Math.abs(now - stored.offset - expected) > clockTolerance ? now - expected : stored.offset;
  const uptime = now - offset;
  const lowestOffset = Math.min(stored.trial.lowestOffset, offset);
  return uptime - stored.trial.since < trialPeriod
    ? { uptime, offset, trustedOffset: stored.trustedOffset, trial: { ...stored.trial, lowestOffset } }
    : { uptime, offset, trustedOffset: lowestOffset, trial: { since: uptime, lowestOffset: offset } };
}

/** The time of day, less any jump ahead that is too recent to be believed. */
export function trustedTime({ uptime, offset, trustedOffset }: ClockState): number {
  return uptime + Math.min(offset, trustedOffset);
}
