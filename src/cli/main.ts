#!/usr/bin/env node
import { Command } from "commander";
import { version } from "../contract/version.ts";
import { addAdminCommands } from "./admin/commands.ts";
import { addConnectCommand, addMcpCommand } from "./connect/commands.ts";
import { addDemoCommand } from "./demo/command.ts";
import { addDoctorCommand } from "./doctor/command.ts";
import { addCommands } from "./flags.ts";
import { addMailboxCommands } from "./mailbox/commands.ts";
import { addSteeringCommands } from "./mailbox/task-commands.ts";
import { addServeCommand } from "./serve/command.ts";
import { reportFailure } from "./terminal/failure.ts";
import { examples, preferJson } from "./terminal/output.ts";
import { addWorkerCommands } from "./worker/commands.ts";

// These modules only declare commands. Each imports what it needs when it runs.
const intray = new Command("intray")
  .description("A self-hosted task mailbox for AI agents.")
  .version(version, "--version")
  .option("--json", "print JSON, even on a terminal")
  .on("option:json", preferJson)
  .addHelpText(
    "after",
    examples("intray demo", "intray serve", "intray connect", "intray mailbox task create --help"),
  )
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Add --help for the options and some examples.");

addCommands(intray, {
  serve: addServeCommand,
  demo: addDemoCommand,
  connect: addConnectCommand,
  task: addSteeringCommands,
  mailbox: addMailboxCommands,
  worker: addWorkerCommands,
  mcp: addMcpCommand,
  admin: addAdminCommands,
  doctor: addDoctorCommand,
});

// A reader that has had enough, as `head` does, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") reportFailure(error);
  process.exit();
});

intray.parseAsync().catch(reportFailure);
