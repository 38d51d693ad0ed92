import type { ClockState } from "../../core/time.ts";
import type { Connection, Transaction } from "../engines/engine.ts";
import { readMeta, writeMeta } from "../meta.ts";

/** Undefined until a server has run. */
export async function readClockState(connection: Connection): Promise<ClockState | undefined> {
  const stored = await readMeta(connection, "clock");
  return stored === undefined ? undefined : JSON.parse(stored);
}

export function writeClockState(transaction: Transaction, state: ClockState): Promise<void> {
  return writeMeta(transaction, "clock", JSON.stringify(state));
}

export async function postgresTime({ query }: Connection): Promise<number> {
  const { rows } = await query("select (extract(epoch from clock_timestamp()) * 1000)::bigint as now", []);
  return (rows[0] as { now: number }).now;
}
