import { homedir } from "node:os";
import { join } from "node:path";
import { jsonSettings, keyPlaceholder, modelUrl, type Profile, toolServerName } from "./profile.ts";

/** The variables that can hold a key, in the order in which Claude Code prefers them. */
const keyVariables = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];

export const claude: Profile = {
  label: "Claude Code",
  command: "claude-agent-acp",
  install: "npm install --global @agentclientprotocol/claude-agent-acp",
  instructionFile: "CLAUDE.md",
  login: {
    args: ["--cli", "auth", "login", "--claudeai"],
    file: ".claude/.credentials.json",
    hosts: ["platform.claude.com"],
  },

  launch({ asks, inputs, model }) {
    const options = {
      model,
      // A project's settings can allow tools, and then no prompt would come.
      settingSources: asks ? ["user"] : ["user", "project"],
      strictMcpConfig: true,
      allowedTools: [`mcp__${toolServerName}`],
      // The work has to be in the task's own checkout, where the worker collects it.
      disallowedTools: ["EnterWorktree"],
      additionalDirectories: [inputs],
    };
    return {
      mode: "default",
      sessionMeta: { claudeCode: { options } },
      env: {
        // Otherwise the model has to search for the task's tools before it can see how to call them.
        ENABLE_TOOL_SEARCH: "false",
        // Otherwise a command runs wherever the last one left off, and its prompt does not say where that is.
        ...(asks && { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1" }),
      },
      loads: asks ? undefined : "CLAUDE.md",
    };
  },

  modelAccess() {
    const file = join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json");
    const settings = jsonSettings<{ env: NodeJS.ProcessEnv; model: string }>(file);
    const env = { ...process.env, ...settings.env };
    const keyVariable = keyVariables.find((name) => env[name]);
    const models = Object.entries(env).filter(([name]) => /^ANTHROPIC_(\w+_)?MODEL$/.test(name));
    return {
      provider: {
        url: env.ANTHROPIC_BASE_URL || "https://api.anthropic.com",
        key: keyVariable && env[keyVariable],
        usesLogin: !keyVariable,
      },
      env: {
        ...Object.fromEntries(models),
        ...(keyVariable && { [keyVariable]: keyPlaceholder }),
        ANTHROPIC_BASE_URL: modelUrl,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
      files: {
        ".claude/settings.json": JSON.stringify({ model: settings.model, skipWebFetchPreflight: true }),
      },
    };
  },
};
