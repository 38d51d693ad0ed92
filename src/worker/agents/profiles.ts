import type { AgentName } from "../config/choices.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { opencode } from "./opencode.ts";
import type { Profile } from "./profile.ts";

export type { Launch, Profile } from "./profile.ts";

export const profiles: Record<AgentName, Profile> = {
  codex,
  opencode,
  claude,
  gemini: {
    label: "Gemini CLI",
    command: "gemini",
    install: "npm install --global @google/gemini-cli",
    launch: ({ model }) => ({
      args: ["--acp", "--approval-mode", "default", ...(model ? ["--model", model] : [])],
      mode: "default",
    }),
    exposure: () =>
      "Gemini CLI is untested with this worker. The sandbox covers only what it asks about, and settings in " +
      "a workspace that it trusts can stop it asking.",
  },
  acp: {
    label: "Another Agent Client Protocol agent",
    launch: ({ model }) => ({ model }),
    exposure: () => "The sandbox covers only what this agent chooses to ask about.",
  },
  command: {
    label: "A plain command",
    launch: () => ({}),
    exposure: () => "A command has no sandbox: it runs with all your rights, on text that peers write.",
  },
};
