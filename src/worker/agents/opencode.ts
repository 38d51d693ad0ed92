import { type Profile, settingsIn, toolServerName } from "./profile.ts";

const agentName = "intray";

export const opencode: Profile = {
  label: "OpenCode",
  command: "opencode",
  install: "npm install --global @opencode/cli",
  sendsDetailsLate: true,
  loadsToolsLate: true,

  launch({ sandbox, inputs, model }) {
    // The last rule that matches wins. Reads are asked for too: OpenCode follows links out of its folder.
    const permission = {
      "*": "ask",
      ...(sandbox !== "ask" && { bash: "deny", webfetch: "deny", websearch: "deny" }),
      ...(sandbox === "read-only" && { edit: "deny" }),
      external_directory: { "*": "deny", [`${inputs}/*`]: "allow" },
      // Version 1 never passes on a subagent's prompts, and hangs.
      task: "deny",
      question: "deny",
      // Version 2 has tools that make worktrees and move the session out of its folder.
      "opencode_*": "deny",

      todowrite: "allow",
      [`${toolServerName}_*`]: "allow",
    };
    const config = {
      ...settingsIn("OPENCODE_CONFIG_CONTENT"),
      ...(model && { model }),
      // An agent of our own, because any rules for the built-in ones would beat ours.
      default_agent: agentName,
      agent: { [agentName]: { mode: "primary", permission } },
      // Both run programs that they find in the workspace.
      formatter: false,
      lsp: false,
    };
    const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify(config), OPENCODE_DISABLE_PROJECT_CONFIG: "1" };
    return { args: ["acp"], env, mode: agentName };
  },

  exposure: (sandbox) =>
    sandbox === "ask"
      ? "OpenCode has no sandbox, so a command that you approve runs with all your rights."
      : undefined,
};
