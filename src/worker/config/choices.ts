export const agentNames = ["codex", "opencode", "claude", "gemini", "acp", "command"] as const;

export type AgentName = (typeof agentNames)[number];

export const sandboxModes = ["auto", "read-only", "workspace-write", "ask", "none"] as const;

export type SandboxMode = (typeof sandboxModes)[number];

/** Whether a person can approve another host, or a command outside the sandbox. */
export function opensByApproval(mode: SandboxMode): boolean {
  return mode === "auto" || mode === "ask";
}
