import { type Command, InvalidArgumentError, Option } from "commander";
import { actionsOf, credentialFlag, defaultUrl, setting } from "../flags.ts";
import { examples } from "../terminal/output.ts";
import { agentNames } from "./agent-names.ts";

export function addConnectCommand(connect: Command): void {
  connect
    .description("connect an agent: confirm a code in your browser, and Intray does the rest")
    .addOption(setting("--url <url>", "the server").default(defaultUrl))
    .addOption(new Option("--agent <agent>", "register with it, instead of asking").choices(agentNames))
    .option("--as <name>", "the name under which the agent knows Intray", entryName, "intray")
    .option("--print", "print the agent's configuration, and leave its files alone")
    .option("--out <file>", "where to save the credential (default: ~/.intray/mailboxes/LABEL.json)")
    .addOption(
      new Option("--config <file>", "register a credential file that you already have").conflicts("out"),
    )
    .addHelpText(
      "after",
      examples(
        "intray connect",
        "intray connect --url https://intray.example.com --agent codex",
        "intray connect --config reviewer.json --agent gemini --print",
      ),
    )
    .action(actionsOf(() => import("./connect.ts"))("connect"));
}

export function addMcpCommand(mcp: Command): void {
  mcp
    .description("serve a mailbox's MCP tools on standard input and output, for an agent to start")
    .addOption(credentialFlag())
    .action(actionsOf(() => import("../mcp.ts"))("forward"));
}

function entryName(typed: string): string {
  if (/^[a-z][\w-]{0,39}$/i.test(typed)) return typed;
  throw new InvalidArgumentError("It must start with a letter, and hold up to 40 letters, digits, - and _.");
}
