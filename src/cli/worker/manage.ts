import { type Config, readConfig } from "../../worker/config/config.ts";
import { startInBackground, stopWorker } from "../../worker/manage/background.ts";
import { type WorkerStatus, workerStatus } from "../../worker/manage/status.ts";
import { runWorker } from "../../worker/run.ts";
import { stopSignal } from "../signals.ts";
import { show, tell } from "../terminal/output.ts";
import { indent, lines, safe, safeLine, table } from "../terminal/text.ts";
import { type ConfigFlag, configFile } from "./files.ts";
import { signIn } from "./login.ts";

export function run(flags: ConfigFlag): Promise<void> {
  // Agents have sessions of their own, so a terminal that closes would end the worker and leave them running.
  process.once("SIGHUP", () => process.kill(process.pid, "SIGTERM"));
  process.stderr.on("error", () => {});
  const config = readConfig(configFile(flags));
  // The sandbox's runtime puts placeholder files in the current folder, if an agent may write there.
  process.chdir("/");
  return runWorker(config, {
    signal: stopSignal(),
    log: (line) => tell(`${new Date().toISOString()} ${safeLine(line)}`),
    // `start` is waiting to hear, if that is how this process began.
    onReady: () => process.send?.("ready", () => {}),
  });
}

export async function start(flags: ConfigFlag): Promise<void> {
  await launch(readConfig(configFile(flags)));
  status(flags);
}

export async function stop(flags: ConfigFlag): Promise<void> {
  await stopWorker(readConfig(configFile(flags)));
  status(flags);
}

export function login(flags: ConfigFlag): void {
  signIn(readConfig(configFile(flags)));
  status(flags);
}

export function status(flags: ConfigFlag): void {
  show(workerStatus(readConfig(configFile(flags))), describe);
}

export function launch(config: Config): Promise<void> {
  const intray = [...process.execArgv, process.argv[1] as string];
  return startInBackground(config, [...intray, "worker", "run", "--config", config.file]);
}

export function describe({ running, pid, problem, paused, tasks, kept, ...settings }: WorkerStatus): string {
  const section = (heading: string, body: string): string | false =>
    body !== "" && `\n${heading}\n${indent(body)}`;
  return lines(
    running ? `The worker is running, as process ${pid}.` : "The worker is not running.",
    problem && safeLine(problem),
    paused &&
      `It is paused, and tries again at ${new Date(paused.until).toLocaleString()}.\n${indent(safe(paused.reason))}`,
    indent(
      table([
        ["Agent", `${settings.agent}, ${settings.sandbox === "none" ? "no sandbox" : settings.sandbox}`],
        ["Workspace", settings.workspace],
        ["Log", settings.log],
      ]),
    ),
    section("Tasks", table(tasks.map(({ task_id, stage, title }) => [task_id, stage, title]))),
    section(
      "Kept, because it did not reach the server or a branch (delete a folder when you are done with it)",
      kept
        .map(
          ({ title, reason, folder, until }) =>
            `${safeLine(`${title}: ${reason}`)}\n  ${folder}${until ? `, until ${until.slice(0, 10)}` : ""}`,
        )
        .join("\n"),
    ),
  );
}
