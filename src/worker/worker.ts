import { setMaxListeners } from "node:events";
import { Semaphore } from "async-mutex";
import { IntrayError } from "../client/index.ts";
import { findExecutable } from "./agents/program.ts";
import { usesWorktrees } from "./checkout/worktree.ts";
import { type Config, checkWorkspace, readCredential } from "./config/config.ts";
import { Connection } from "./connection.ts";
import { localSecrets } from "./local-secrets.ts";
import { type Announcement, announce } from "./manage/presence.ts";
import { Conversations } from "./state/conversations.ts";
import { Journal } from "./state/journal.ts";
import { createState, type State, stateIn } from "./state/state.ts";
import { allBut, isInside, realPath } from "./system/paths.ts";
import { environmentWithout } from "./system/processes.ts";

/** What all of a worker's jobs share. */
export interface Worker {
  config: Config;
  executable: string;
  environment: NodeJS.ProcessEnv;
  /** The files and folders that agents are denied. */
  hidden(): string[];
  worktrees: boolean;
  state: State;
  journal: Journal;
  conversations: Conversations;
  connection: Connection;
  slots: Semaphore;
  /** Aborts when the worker is to stop. */
  stopping: AbortSignal;
  /** Stops the worker because it cannot go on. */
  fail(error: unknown): void;
  log(line: string): void;
}

export interface WorkerOptions {
  signal: AbortSignal;
  /** Gets ids and statuses, never a task's text. */
  log(line: string): void;
}

/** Sets a worker up, as the only one on its state folder, for as long as `use` runs. */
export async function withWorker<Result>(
  config: Config,
  { signal, log }: WorkerOptions,
  use: (worker: Worker) => Promise<Result>,
): Promise<Result> {
  const { executable, worktrees } = await checkRunnable(config);
  const credential = readCredential(config);
  const state = createState(config.stateDir);
  const presence = announce(state);

  const failure = new AbortController();
  const fail = (error: unknown): void => failure.abort(error);
  const stopping = AbortSignal.any([signal, failure.signal]);
  setMaxListeners(0, stopping);
  try {
    const result = await use({
      config,
      executable,
      environment: environmentWithout(credential.token),
      hidden: () => hiddenPaths(config),
      worktrees,
      state,
      journal: new Journal(state),
      conversations: new Conversations(state, config, worktrees),
      connection: new Connection(credential, { onChange: reporter(presence, log), onRefused: fail }),
      slots: new Semaphore(config.concurrency),
      stopping,
      fail,
      log,
    });
    failure.signal.throwIfAborted();
    return result;
  } finally {
    presence.withdraw();
  }
}

export async function checkRunnable(config: Config): Promise<Pick<Worker, "executable" | "worktrees">> {
  checkPlatform();
  checkWorkspace(config);
  return { executable: findExecutable(config), worktrees: await usesWorktrees(config) };
}

/** The configuration is among them because an agent that could edit it could lift its own sandbox. */
export function hiddenPaths({ file, mailboxConfig, stateDir, workspace, hide }: Config): string[] {
  const others = [...hide, ...localSecrets()].flatMap((path) =>
    allBut([workspace, stateDir], realPath(path)),
  );
  const paths = [...new Set([mailboxConfig, file, stateIn(stateDir).private, ...others].map(realPath))];
  return paths.filter((path) => !paths.some((outer) => outer !== path && isInside(outer, path)));
}

export function checkPlatform(): void {
  if (process.platform === "linux" || process.platform === "darwin") return;
  throw new IntrayError(
    "invalid_argument",
    "The worker can keep track of an agent's processes only on Linux and macOS. On Windows, run it in WSL.",
  );
}

function reporter(presence: Announcement, log: Worker["log"]): (problem: string | undefined) => void {
  return (problem) => {
    presence.report(problem);
    log(problem ? `${problem} Trying again until it answers.` : "The server answers again.");
  };
}
