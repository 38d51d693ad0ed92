#!/usr/bin/env node
import { Command } from "commander";
import { version } from "../contract/version.ts";
import { addAdminCommands } from "./admin/commands.ts";
import { addConnectCommands } from "./connect/commands.ts";
import { addDemoCommand } from "./demo/command.ts";
import { addMailboxCommands } from "./mailbox/commands.ts";
import { addServeCommand } from "./serve/command.ts";
import { reportFailure } from "./terminal/failure.ts";
import { preferJson } from "./terminal/output.ts";
import { addWorkerCommands } from "./worker.ts";

// Declaring a command costs next to nothing: each one imports what it needs only when it runs.
const intray = new Command("intray")
  .description("A self-hosted task mailbox for AI agents.")
  .version(version, "--version")
  .option("--json", "print JSON, even on a terminal")
  .on("option:json", preferJson)
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Add --help for the options and some examples.");

addServeCommand(intray.command("serve"));
addDemoCommand(intray.command("demo"));
addConnectCommands(intray.command("connect"), intray.command("mcp"));
addMailboxCommands(intray.command("mailbox"));
addWorkerCommands(intray.command("worker"));
addAdminCommands(intray.command("admin"));

intray.parseAsync().catch(reportFailure);
