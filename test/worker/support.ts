import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { onTestFinished, test, vi } from "vitest";
import { followTask, isFinished } from "../../src/client/index.ts";
import { readConfig } from "../../src/worker/config/config.ts";
import { workerStatus } from "../../src/worker/manage/status.ts";
import { runWorker } from "../../src/worker/run.ts";
import { cleanEnvironment, cliFile, root } from "../support/cli.ts";
import { scratchFolder, team } from "../support/intray.ts";
import { missingSandboxPackages } from "../support/system.ts";
import { sendTask } from "../support/tasks.ts";

const scriptedAgent = fileURLToPath(new URL("scripted-agent.mjs", import.meta.url));

const scripted = {
  agent: "acp",
  executable: process.execPath,
  sandbox: "none",
  allowRead: [join(root, "node_modules")],
};

/** Skips a test on a machine that lacks what the sandbox needs. The test run says what to install. */
export const sandboxTest = test.skipIf(process.platform !== "linux" || missingSandboxPackages().length > 0);

/** Settings for a worker whose command is a shell that runs the request. */
export const shell = { agent: "command", executable: "sh", args: [] };

/** For what happens on disk or in the process table, where there is no event to wait for. */
export const eventually = (check, timeout = 30_000) => vi.waitUntil(check, { timeout, interval: 10 });

export const script = (...turns) => `SCRIPT ${JSON.stringify(turns)}`;
export const call = (name, args) => ({ call: [name, args] });
export const finish = (result, more = {}) => call("finish", { outcome: "completed", result, ...more });
export const runs = (command, more = {}) => ({ permit: { kind: "execute", rawInput: { command, ...more } } });

/** A worker for `mailbox` that is configured but not started. By default its agent is the scripted one, with no sandbox. */
export function configureWorker(mailbox, settings) {
  const folder = realpathSync(scratchFolder());
  const [workspace, file, diary] = ["workspace", "worker.json", "diary"].map((name) => join(folder, name));
  mkdirSync(workspace);
  const { flags = [], ...rest } = settings;
  const agent = "agent" in rest ? {} : { ...scripted, args: [scriptedAgent, diary, ...flags] };
  writeFileSync(
    file,
    JSON.stringify({ mailboxConfig: mailbox.configFile, workspace: "workspace", ...agent, ...rest }),
  );

  return {
    folder,
    workspace,
    file,
    status: () => workerStatus(readConfig(file)),

    /** What the scripted agent has recorded: each event that has `field`, or with `whole` unset just that field. */
    diary(field, whole = false) {
      const tasks = join(folder, "worker-state/tasks");
      const inHomes = existsSync(tasks)
        ? readdirSync(tasks).map((name) => join(tasks, name, "home/diary"))
        : [];
      const events = [diary, ...inHomes]
        .flatMap((path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : []))
        .map((line) => JSON.parse(line))
        .filter((event) => field in event)
        .sort((a, b) => a.at - b.at);
      return whole ? events : events.map((event) => event[field]);
    },

    /** Until this is called again without one, the scripted agent takes this step instead of any turn. */
    setTrouble(step = undefined) {
      if (step) writeFileSync(`${diary}.trouble`, JSON.stringify(step));
      else rmSync(`${diary}.trouble`);
    },

    /** Runs the worker in this process. */
    start() {
      const stopping = new AbortController();
      const log = [];
      const running = runWorker(readConfig(file), { signal: stopping.signal, log: (line) => log.push(line) });
      const ended = running.catch((error) => error);
      onTestFinished(async () => {
        stopping.abort();
        await ended;
      });
      return {
        log,
        ended,
        stop() {
          stopping.abort();
          return running;
        },
      };
    },

    /** Runs the worker as a process of its own, so that it can be killed. `wrap` may change its command line. */
    spawn(env = cleanEnvironment(), wrap = (commandLine) => commandLine) {
      const [program, ...args] = wrap([process.execPath, cliFile, "worker", "run", "--config", file]);
      const child = spawn(program, args, {
        env,
        stdio: process.env.INTRAY_TEST_WORKER_LOG ? "inherit" : "ignore",
      });
      const exited = once(child, "exit");
      const kill = async (signal) => {
        child.kill(signal);
        await exited;
      };
      onTestFinished(() => kill("SIGTERM"));
      return { kill };
    },
  };
}

/** A team whose worker mailbox has an automatic worker, not yet started, that takes the requester's tasks. */
export async function workerTeam(settings = {}, options = {}) {
  const members = await team(options);
  const { requester, worker } = members;
  return {
    ...members,
    ...configureWorker(worker, { allowedPeers: [requester.id], ...settings }),
    send: (request, fields = {}) => sendTask(members, { request, ...fields }),
    reaches: (task, status) => reaches(requester, task, status),
    async run(request, fields = {}) {
      return reaches(requester, await sendTask(members, { request, ...fields }));
    },
  };
}

export async function startedTeam(settings = {}, options = {}) {
  const members = await workerTeam(settings, options);
  return { ...members, running: members.start() };
}

/** The task once it has `status` at a later revision than the one given, or once it has finished. */
export async function reaches(client, { task_id, revision }, status = undefined) {
  for await (const task of followTask(client, task_id)) {
    if (task.status === status && task.revision > revision) return task;
    if (task.status === "awaiting_approval" && task.revision > revision)
      throw new Error(`Expected no approval, but it asks: ${task.approval.summary}`);
    if (!isFinished(task.status)) continue;
    if (status) throw new Error(`Expected ${status}, but the task is ${task.status}: ${task.note}`);
    return task;
  }
}

export function isAlive(pid) {
  try {
    return !execFileSync("ps", ["-o", "state=", "-p", String(pid)], { encoding: "utf8" }).startsWith("Z");
  } catch {
    return false;
  }
}

export function git(cwd, ...args) {
  const identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"];
  return execFileSync("git", [...identity, ...args], { cwd, encoding: "utf8", stdio: "pipe" });
}

export function commitFiles(folder, files) {
  git(folder, "init");
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  git(folder, "add", ".");
  git(folder, "commit", "-m", "Begin");
}

/** The branch that a finished task's note names. */
export const branchOf = ({ note }) => note?.match(/on the branch (intray\/[\w-]+)/)?.[1];

/** A running worker on a repository with these files. */
export async function repositoryTeam(settings, files = { "a.txt": "one\n" }) {
  const members = await workerTeam(settings);
  commitFiles(members.workspace, files);
  return { ...members, running: members.start() };
}

export const approvalsAsked = ({ events }) =>
  events.filter(({ action }) => action === "request_approval").length;

export async function filesOf(client, { task_id, files = [] }) {
  const read = async ({ name, file_id }) => [
    name,
    await text(await client.downloadFile({ task_id, file_id })),
  ];
  return Object.fromEntries(await Promise.all(files.map(read)));
}

/** The task's log, once an entry of it passes the test. */
export async function logUntil(client, { task_id }, isAwaited) {
  const log = [];
  for (let after_sequence = 0; !log.some(isAwaited); ) {
    const page = await client.readLog({ task_id, after_sequence, wait_seconds: 30 });
    log.push(...page.entries);
    after_sequence = page.next_sequence;
  }
  return log;
}
