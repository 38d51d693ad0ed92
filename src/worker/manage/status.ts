import type { Config } from "../config/config.ts";
import type { Paused } from "../pause.ts";
import { type Entry, isWaiting, Journal } from "../state/journal.ts";
import { type Kept, KeptWork } from "../state/kept.ts";
import { stateIn } from "../state/state.ts";
import { findRunning } from "./presence.ts";

export interface WorkerStatus extends Pick<Config, "agent" | "workspace" | "sandbox"> {
  running: boolean;
  pid?: number;
  started_at?: string;
  /** Why the server cannot be reached, while it cannot. */
  problem?: string;
  paused?: Paused;
  log: string;
  tasks: { task_id: string; title: string; stage: Stage }[];
  kept: Kept[];
}

type Stage = "running" | "waiting" | "held" | "delivering" | "cut short";

/** Read from the state folder alone, so it works when the worker or the server is down. */
export function workerStatus({ agent, workspace, sandbox, stateDir }: Config): WorkerStatus {
  const state = stateIn(stateDir);
  const journal = new Journal(state);
  const [{ pid, started_at, problem, paused } = {}] = findRunning(state);
  const running = pid !== undefined;
  const stageOf = (entry: Entry): Stage => {
    if (entry.outcome) return "delivering";
    if (isWaiting(entry)) return "waiting";
    if (entry.due && (paused || !running)) return "held";
    return running ? "running" : "cut short";
  };
  const tasks = journal
    .entries()
    .map((entry) => ({ task_id: entry.taskId, title: entry.title, stage: stageOf(entry) }));
  return {
    running,
    pid,
    started_at,
    problem,
    paused,
    agent,
    workspace,
    sandbox,
    log: state.log,
    tasks,
    kept: new KeptWork(state).list(),
  };
}
