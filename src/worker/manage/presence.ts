import { rmSync } from "node:fs";
import { join } from "node:path";
import { IntrayError } from "../../contract/errors.ts";
import type { Paused } from "../pause.ts";
import { readRecords, type State, writeRecord } from "../state/state.ts";
import { listProcesses } from "../system/process-table.ts";

/** What a running worker tells other commands about itself. */
export interface Presence {
  pid: number;
  began: string;
  started_at: string;
  /** Why it cannot reach the server, while it cannot. */
  problem?: string;
  paused?: Paused;
}

export function findRunning(state: State): Presence[] {
  const records = readRecords<Presence>(state.running);
  const living = new Map(records.length > 0 ? listProcesses().map(({ pid, began }) => [pid, began]) : []);
  return records.filter(({ pid, began }) => living.get(pid) === began);
}

export interface Announcement {
  report(news: Pick<Presence, "problem" | "paused">): void;
  withdraw(): void;
}

/** Each worker announces itself and then looks for others, so two can never share a journal. */
export function announce(state: State): Announcement {
  const { pid } = process;
  const fileOf = (id: number): string => join(state.running, `${id}.json`);
  const began = listProcesses().find((one) => one.pid === pid)?.began;
  const started_at = new Date().toISOString();
  const presence = { pid, began, started_at };
  const report: Announcement["report"] = (news) => {
    try {
      writeRecord(fileOf(pid), Object.assign(presence, news));
    } catch {
      // The disk may be full, which is no reason to stop. The log has the same news.
    }
  };
  const withdraw = (id = pid): void => rmSync(fileOf(id), { force: true });

  writeRecord(fileOf(pid), presence);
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
