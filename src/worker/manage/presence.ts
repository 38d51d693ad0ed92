import { rmSync } from "node:fs";
import { join } from "node:path";
import { IntrayError } from "../../contract/errors.ts";
import { readRecords, type State, writeRecord } from "../state/state.ts";
import { listProcesses } from "../system/process-table.ts";

/** What a running worker tells other commands about itself. */
export interface Presence {
  pid: number;
  began: string;
  started_at: string;
  /** Why it cannot reach the server, while it cannot. */
  problem?: string;
}

export function findRunning(state: State): Presence[] {
  const records = readRecords<Presence>(state.running);
  const living = new Map(records.length > 0 ? listProcesses().map(({ pid, began }) => [pid, began]) : []);
  return records.filter(({ pid, began }) => living.get(pid) === began);
}

export interface Announcement {
  report(problem: string | undefined): void;
  withdraw(): void;
}

/** Each worker announces itself and then looks for others, so two can never share a journal. */
export function announce(state: State): Announcement {
  const { pid } = process;
  const fileOf = (id: number): string => join(state.running, `${id}.json`);
  const began = listProcesses().find((one) => one.pid === pid)?.began;
  const started_at = new Date().toISOString();
  const report = (problem?: string): void => writeRecord(fileOf(pid), { pid, began, started_at, problem });
  const withdraw = (id = pid): void => rmSync(fileOf(id), { force: true });

  report();
  const rival = findRunning(state).find((other) => other.pid !== pid);
  if (rival) {
    withdraw();
    throw new IntrayError(
      "invalid_argument",
      `This worker is already running, as process ${rival.pid}. Stop it with \`intray worker stop\`.`,
    );
  }
  for (const other of readRecords<Presence>(state.running)) if (other.pid !== pid) withdraw(other.pid);
  return { report, withdraw };
}
