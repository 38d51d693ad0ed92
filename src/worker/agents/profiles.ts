import type { AgentName } from "../config/choices.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import type { Profile } from "./profile.ts";

export const profiles: Record<AgentName, Profile> = {
  codex,
  opencode,
  claude,
  gemini,
  acp: { label: "Another Agent Client Protocol agent", launch: ({ model }) => ({ model }) },
  command: { label: "A plain command", launch: () => ({}) },
};
