import { type Profile, toolServerName } from "./profile.ts";

export const claude: Profile = {
  label: "Claude Code",
  command: "claude-agent-acp",
  install: "npm install --global @agentclientprotocol/claude-agent-acp",

  launch({ sandbox, hidden, model }) {
    // In its rules, an absolute path starts with two slashes.
    const paths = hidden.flatMap((path) => [`/${path}`, `/${path}/**`]);
    const options = {
      model,
      // Project settings could allow tools, or run hooks.
      settingSources: ["user"],
      strictMcpConfig: true,
      allowedTools: [`mcp__${toolServerName}`],
      disallowedTools: [
        ...paths.flatMap((path) => [`Read(${path})`, `Edit(${path})`]),
        ...(sandbox === "ask" ? [] : ["Bash", "WebFetch", "WebSearch"]),
        ...(sandbox === "read-only" ? ["Edit", "Write", "NotebookEdit"] : []),
      ],
    };
    return { mode: "default", sessionMeta: { claudeCode: { options } } };
  },

  exposure: () =>
    "Claude Code is untested with this worker. Its own rules are all that holds it back, and they do not " +
    "bind a command that you approve.",
};
