/** These stand apart from `agents.ts` so that showing the command's help does not load all of that. */
export const agentNames = ["codex", "claude", "opencode", "gemini"] as const;

export type AgentName = (typeof agentNames)[number];
