import { setMaxListeners } from "node:events";
import { Mutex, Semaphore } from "async-mutex";
import { type Config, readCredential } from "./config/config.ts";
import { Connection } from "./connection.ts";
import { announce } from "./manage/presence.ts";
import { Pause } from "./pause.ts";
import { checkRunnable } from "./readiness.ts";
import { Sandbox } from "./sandbox/sandbox.ts";
import { Conversations } from "./state/conversations.ts";
import { Journal } from "./state/journal.ts";
import { KeptWork } from "./state/kept.ts";
import { createState, type State } from "./state/state.ts";
import { environmentWithout } from "./system/environment.ts";

/** What all of a worker's jobs share. */
export interface Worker {
  config: Config;
  executable: string;
  /** For what runs outside the sandbox. */
  environment: NodeJS.ProcessEnv;
  sandbox: Sandbox;
  usesCheckouts: boolean;
  state: State;
  journal: Journal;
  kept: KeptWork;
  conversations: Conversations;
  connection: Connection;
  slots: Semaphore;
  /** With `worktrees: false`, a task holds this from its start to its end. */
  workspaceLock?: Mutex;
  /** Without it, the worker's own trouble fails the task. */
  pause?: Pause;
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
  use: (worker: Worker & { pause: Pause }) => Promise<Result>,
): Promise<Result> {
  const { executable, usesCheckouts } = await checkRunnable(config);
  const credential = readCredential(config);
  const environment = environmentWithout(credential.token);
  const state = createState(config.stateDir);
  const presence = announce(state);

  const failure = new AbortController();
  const fail = (error: unknown): void => failure.abort(error);
  const stopping = AbortSignal.any([signal, failure.signal]);
  setMaxListeners(0, stopping);

  const onChange = (problem: string | undefined): void => {
    presence.report({ problem });
    log(problem ? `${problem} Trying again until it answers.` : "The server answers again.");
  };
  const pause = new Pause()
    .on("paused", (paused) => {
      presence.report({ paused });
      // The rest of the reason may quote the agent, and the log holds no task's text.
      log(`Paused until ${paused.until}. ${paused.reason.split("\n")[0]}`);
    })
    .on("over", () => presence.report({ paused: undefined }));
  try {
    const result = await use({
      config,
      executable,
      environment,
      sandbox: new Sandbox(config, executable, environment),
      usesCheckouts,
      state,
      journal: new Journal(state),
      kept: new KeptWork(state),
      conversations: new Conversations(state, config, usesCheckouts),
      connection: new Connection(credential, { onChange, onRefused: fail }),
      slots: new Semaphore(config.concurrency),
      workspaceLock: config.worktrees === false && config.sandbox !== "read-only" ? new Mutex() : undefined,
      pause,
      stopping,
      fail,
      log,
    });
    failure.signal.throwIfAborted();
    return result;
  } finally {
    pause.end();
    presence.withdraw();
  }
}
