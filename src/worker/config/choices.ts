export const agentNames = ["codex", "opencode", "claude", "gemini", "acp", "command"] as const;

export type AgentName = (typeof agentNames)[number];

export const sandboxes = ["read-only", "workspace-write", "ask"] as const;

export type Sandbox = (typeof sandboxes)[number];
