import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { MINUTE } from "../../contract/limits.ts";
import { shellLine } from "../terminal/text.ts";
import type { AgentName } from "./agent-names.ts";
import { addEntry, type Entry, entryText } from "./settings-file.ts";

/** How one agent learns of Intray. It holds the credential file's path, never the token. */
export interface Registration {
  /** What to do by hand, to the same effect. */
  instructions: string;
  /** Throws the reason, having changed nothing. */
  apply(): void;
}

interface Agent {
  label: string;
  registration(name: string, command: string[]): Registration;
}

const { env } = process;

export const agents: Record<AgentName, Agent> = {
  codex: {
    label: "Codex",
    registration: (name, [command, ...args]) =>
      inFile({
        file: join(env.CODEX_HOME || join(homedir(), ".codex"), "config.toml"),
        path: ["mcp_servers", name],
        value: { command, args },
      }),
  },
  claude: {
    label: "Claude Code",
    // Its running sessions rewrite its settings file, so only its own command can safely add to it.
    registration: (name, command) =>
      byRunning("claude", ["mcp", "add", "--scope", "user", name, "--", ...command]),
  },
  opencode: {
    label: "OpenCode",
    registration(name, command) {
      const plain = join(env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode", "opencode.json");
      // Version 2 reads version 1's spelling too.
      return inFile({
        file: existsSync(`${plain}c`) ? `${plain}c` : plain,
        path: ["mcp", name],
        value: { type: "local", command },
      });
    },
  },
  gemini: {
    label: "Gemini CLI",
    registration: (name, [command, ...args]) =>
      inFile({
        file: join(env.GEMINI_CLI_HOME || homedir(), ".gemini", "settings.json"),
        path: ["mcpServers", name],
        value: { command, args },
      }),
  },
};

function inFile(entry: Entry): Registration {
  return {
    instructions: `Add this to ${entry.file}:\n\n${entryText(entry).trim()}`,
    apply: () => addEntry(entry),
  };
}

function byRunning(program: string, args: string[]): Registration {
  return {
    instructions: `Run this:\n\n${shellLine([program, ...args])}`,
    apply() {
      const { status, error, stderr } = spawnSync(program, args, { encoding: "utf8", timeout: MINUTE });
      if (status !== 0)
        throw new Error(error ? `${program} could not be run (${error.message})` : stderr.trim());
    },
  };
}
