import { type Command, Option } from "commander";
import { agentNames, sandboxModes } from "../../worker/config/choices.ts";
import { repeated } from "../flags.ts";
import { examples } from "../terminal/output.ts";

export function addWorkerCommands(worker: Command): void {
  worker
    .description("keep a coding agent or a command available for tasks")
    .addOption(
      new Option("--config <file>", "the worker's configuration (default: ~/.intray/worker.json)").env(
        "INTRAY_WORKER_CONFIG",
      ),
    );

  worker
    .command("setup")
    .description(
      "connect an agent, try it on a first task and start the worker; run it again to change or upgrade one",
    )
    .addOption(
      new Option("--agent <name>", "the agent (default: the one that is installed)").choices(agentNames),
    )
    .option("--executable <program>", "the agent's program, which acp and command need")
    .option("--arg <argument>", "an argument for that program (repeatable)", repeated)
    .option("--model <name>", "the model, if not the agent's own default")
    .option("--workspace <dir>", "where the agent works (default: this folder)")
    .addOption(
      new Option("--sandbox <mode>", "the most that it may do (default: read-only)").choices(sandboxModes),
    )
    .option("--allow-host <host>", "a host that it may reach without an approval (repeatable)", repeated)
    .option("--setup <command>", "the command that installs the project's dependencies, such as `npm ci`")
    .option("--check <command>", "the command that tests the agent's final commit, such as `npm test`")
    .option("--url <url>", "the server to connect to in the browser (default: this machine's)")
    .option("--mailbox-config <file>", "use this credential instead of connecting in the browser")
    .option(
      "--requester <who>",
      "whose tasks to run: a peer's label or id, or a credential file to pair with",
    )
    .option("--invitation <code>", "or pair with the requester that made this invitation")
    .option("--hide <path>", "also deny the agent this file or folder (repeatable)", repeated)
    .option("--accept-risk", "go on although there is no sandbox")
    .option("--no-trial", "skip the first task")
    .option("--force", "start afresh instead of from the existing configuration")
    .addHelpText(
      "after",
      examples(
        "intray worker setup",
        "intray worker setup --agent codex --workspace ~/project --sandbox auto --requester planner",
      ),
    )
    .action(async (_, command) => (await import("./setup.ts")).setUp(command.optsWithGlobals()));

  const commands = {
    run: "take tasks in the foreground, until Ctrl+C",
    start: "take tasks in the background",
    status: "show whether it runs, its tasks, and any results that it kept",
    login: "sign the agent in to a subscription, with a login of the worker's own",
    stop: "stop the worker and its agents",
  };
  for (const name of Object.keys(commands) as (keyof typeof commands)[]) {
    worker
      .command(name)
      .description(commands[name])
      .action(async (_, command) => {
        if (name === "run") favourMemory();
        await (await import("./manage.ts"))[name](command.optsWithGlobals());
      });
  }
}

/** A worker mostly waits, and V8 would grow its heap by tens of megabytes for speed that it never needs. */
function favourMemory(): void {
  process.getBuiltinModule("node:v8").setFlagsFromString("--semi-space-growth-factor=1 --optimize-for-size");
}
