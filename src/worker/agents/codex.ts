import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { readText } from "../../contract/json.ts";
import { withAncestors } from "../system/paths.ts";
import { type Profile, settingsIn } from "./profile.ts";

export const codex: Profile = {
  label: "Codex",
  command: "codex-acp",
  install: "npm install --global @agentclientprotocol/codex-acp",
  hasSandbox: true,

  launch({ sandbox, folder, workspace, hidden, model }) {
    // Its default mode has a model review escalations instead of asking us, and a resumed session falls
    // back to that mode, so ours is set on every start.
    const mode = sandbox === "workspace-write" ? sandbox : "read-only";
    // A trusted project's .codex folder can let commands out of the sandbox.
    const projects = [...withAncestors(folder), ...withAncestors(workspace)];
    const given = settingsIn("CODEX_CONFIG");
    const config = {
      ...given,
      ...(model && { model }),
      projects: Object.fromEntries(projects.map((path) => [path, { trust_level: "untrusted" }])),
      // These run outside the sandbox, unasked if they only read, and one may hold another mailbox's credential.
      mcp_servers: Object.fromEntries(personalServers().map((name) => [name, { enabled: false }])),
      features: { ...given.features, apps: false, plugins: false },
      // Codex keeps these denials under any mode, and even for a command that was approved.
      default_permissions: "intray",
      permissions: {
        intray: {
          extends: mode === "read-only" ? ":read-only" : ":workspace",
          filesystem: Object.fromEntries(hidden.filter(existsSync).map((path) => [path, "deny"])),
        },
      },
    };
    return { mode, env: { INITIAL_AGENT_MODE: mode, CODEX_CONFIG: JSON.stringify(config), NO_BROWSER: "1" } };
  },

  exposure: () => undefined,

  reportsFailure(update) {
    const meta = update._meta as { codex?: { threadStatus?: { type?: string } } } | undefined;
    return (
      update.sessionUpdate === "session_info_update" && meta?.codex?.threadStatus?.type === "systemError"
    );
  },
};

/** The MCP servers in the user's own Codex configuration. */
function personalServers(): string[] {
  const file = join(process.env.CODEX_HOME || join(homedir(), ".codex"), "config.toml");
  if (!existsSync(file)) return [];
  return Object.keys(
    parseToml(readText(readFileSync(file), file), { integersAsBigInt: true }).mcp_servers ?? {},
  );
}
