import { existsSync, realpathSync } from "node:fs";
import { hostname } from "node:os";
import { join, resolve } from "node:path";
import { select } from "@clack/prompts";
import which from "which";
import { createClient } from "../../client/index.ts";
import {
  credentialFolder,
  prepareCredentialFile,
  readCredential,
  saveCredential,
  serverUrl,
} from "../credential.ts";
import { mistake } from "../terminal/failure.ts";
import { printsJson, show, tell } from "../terminal/output.ts";
import { answerTo } from "../terminal/questions.ts";
import { indent, safe, safeLine, shellLine } from "../terminal/text.ts";
import { type AgentName, agentNames } from "./agent-names.ts";
import { agents, type Registration } from "./agents.ts";
import { connectInBrowser } from "./device-code.ts";

interface Flags {
  url: string;
  agent?: AgentName;
  as: string;
  print?: boolean;
  out?: string;
  config?: string;
}

export async function connect(flags: Flags): Promise<void> {
  const file = resolve(flags.config ?? (await getCredential(flags)));
  const credential = await readCredential(file);
  const { mailbox_id, label } = await createClient({ ...credential, retries: 3 }).getMailbox();
  tell(safeLine(`Connected as ${label}. The credential is in ${file}`));

  // Whole paths, because an agent starts its servers from any folder, and often with a shorter PATH.
  const command = [process.execPath, realpathSync(process.argv[1] as string), "mcp", "--config", file];
  const agent = flags.agent ?? (process.stdin.isTTY && !printsJson() ? await askForAgent() : undefined);
  const registration = agent && agents[agent].registration(flags.as, command);
  const registered = registration !== undefined && !flags.print;
  if (registered) register(agents[agent as AgentName].label, registration);

  const instructions = registration?.instructions ?? forAnyAgent(command, file);
  show({ url: credential.url, mailbox_id, label, file, command, registered, instructions }, () =>
    agent && registered
      ? `Registered with ${agents[agent].label}. Start it anew, and ask it to list its Intray tasks.`
      : safe(`\n${instructions}`),
  );
}

async function getCredential({ url, agent, out }: Flags): Promise<string> {
  const address = serverUrl(url);
  prepareCredentialFile(out ?? freeFile("mailbox"));
  const name = `${agent ? agents[agent].label : "intray connect"} on ${hostname()}`;
  const credential = await connectInBrowser({ url: address, name });
  // The token is given only once, so it is saved even if its label cannot be had.
  const { label } = await createClient(credential)
    .getMailbox()
    .catch(() => ({ label: "" }));
  const file = out ?? freeFile(label);
  saveCredential(file, credential);
  return file;
}

function freeFile(label: string): string {
  const words = label.toLowerCase().match(/[\p{L}\p{N}]{1,15}/gu) ?? ["mailbox"];
  for (let count = 1; ; count++) {
    const file = join(credentialFolder, `${words.slice(0, 4).join("-")}${count > 1 ? `-${count}` : ""}.json`);
    if (!existsSync(file)) return file;
  }
}

function askForAgent(): Promise<AgentName | undefined> {
  const installed = agentNames.filter((name) => which.sync(name, { nothrow: true }));
  const options = agentNames.map((value) => ({ value, label: agents[value].label }));
  return answerTo(
    select<AgentName | undefined>({
      message: "Which agent will use this mailbox?",
      options: [...options, { value: undefined, label: "Another", hint: "shows what to tell it" }],
      initialValue: installed[0],
    }),
  );
}

function register(label: string, { apply, instructions }: Registration): void {
  try {
    apply();
  } catch (error) {
    const reason = (error as Error).message.split("\n")[0]?.replace(/\.$/, "");
    throw mistake(
      `The configuration of ${label} is unchanged: ${reason}.\nThe credential is saved; --config reuses it. ${instructions}`,
    );
  }
}

function forAnyAgent(command: string[], file: string): string {
  return [
    "Have your agent start this as an MCP server:",
    indent(shellLine(command)),
    "Or let it use the command line:",
    indent(shellLine(["intray", "mailbox", "--config", file, "task", "list"])),
  ].join("\n");
}
