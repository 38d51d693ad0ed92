import { setMaxListeners } from "node:events";
import { Mutex, Semaphore } from "async-mutex";
import { type Config, configsOf, readCredential } from "./config/config.ts";
import { Connection } from "./connection.ts";
import { announce } from "./manage/presence.ts";
import { Pause } from "./pause.ts";
import { checkRunnable } from "./readiness.ts";
import { Sandbox } from "./sandbox/sandbox.ts";
import { Ledger } from "./spending/ledger.ts";
import { Conversations } from "./state/conversations.ts";
import { Journal } from "./state/journal.ts";
import { KeptWork } from "./state/kept.ts";
import { createState, type State, stateIn } from "./state/state.ts";
import { environmentWithout } from "./system/environment.ts";

/** What differs from one of a worker's projects to the next. */
interface Project {
  config: Config;
  executable: string;
  sandbox: Sandbox;
  usesCheckouts: boolean;
  conversations: Conversations;
}

/** What a worker's jobs share. A job sees it with the fields of its own project. */
export interface Worker extends Project {
  projects: Map<string | undefined, Project>;
  /** For what runs outside the sandbox. */
  environment: NodeJS.ProcessEnv;
  state: State;
  journal: Journal;
  kept: KeptWork;
  ledger: Ledger;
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
  const credential = readCredential(config);
  const environment = environmentWithout(credential.token);
  const projects = new Map<string | undefined, Project>();
  for (const [name, own] of configsOf(config)) projects.set(name, await openProject(own, environment));
  const writesInPlace =
    config.worktrees === false &&
    [...projects.values()].some((project) => project.config.sandbox !== "read-only");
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
      ...(projects.get(undefined) as Project),
      projects,
      environment,
      state,
      journal: new Journal(state),
      kept: new KeptWork(state),
      ledger: new Ledger(state, log),
      connection: new Connection(credential, { onChange, onRefused: fail }),
      slots: new Semaphore(config.concurrency),
      workspaceLock: writesInPlace ? new Mutex() : undefined,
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

async function openProject(config: Config, environment: NodeJS.ProcessEnv): Promise<Project> {
  const { executable, usesCheckouts } = await checkRunnable(config);
  const sandbox = new Sandbox(config, executable, environment);
  const conversations = new Conversations(stateIn(config.stateDir), config, usesCheckouts);
  return { config, executable, sandbox, usesCheckouts, conversations };
}
