import { relative, sep } from "node:path";
import { isObject } from "../../contract/json.ts";
import type { ToolCall } from "../acp/transcript.ts";
import { type Confinement, toolServerName } from "../agents/profile.ts";
import { isInside, realPathFrom } from "../system/paths.ts";

/** `beyond` is more than the agent may do unasked. `never` is not even put to a person. */
export type Verdict = "within" | "beyond" | "never";

/** How agents spell one of our tools in a prompt. */
const ownTool = new RegExp(
  `^((mcp__)?${toolServerName}(__|[_./])[a-z_]+|[a-z_]+ \\(${toolServerName} MCP Server\\))$`,
);

/** Git and the agents take hooks and permissions from these, so writing one is as good as a shell. */
const settings = /^(\.git|\.codex|\.claude|\.gemini|\.opencode|opencode\.jsonc?|\.mcp\.json)$/i;

export function inputOf({ rawInput }: ToolCall): Record<string, unknown> {
  return isObject(rawInput) ? rawInput : {};
}

/** Weighs one of the agent's permission prompts against the sandbox. What is unclear is not allowed. */
export function judge(call: ToolCall, confinement: Confinement, hasSandbox = false): Verdict {
  const { sandbox, folder, inputs, hidden } = confinement;
  const kind = inputOf(call).command === undefined ? (call.kind ?? "other") : "execute";
  // Each of these would cover more than one action.
  if (kind === "switch_mode" || call.name === "request_permissions") return "never";
  if (kind === "think" || (kind === "other" && ownTool.test(call.name ?? call.title ?? ""))) return "within";

  let paths: string[];
  try {
    paths = pathsOf(call).map((path) => realPathFrom(folder, path));
  } catch {
    return "never";
  }
  if (kind === "search" && paths.length === 0) paths = [folder];
  const reachesDown = kind === "search" || kind === "delete" || kind === "move";
  const touches = (secret: string): boolean =>
    paths.some((path) => isInside(secret, path) || (reachesDown && isInside(path, secret)));
  if (hidden.some(touches)) return "never";
  if (hasSandbox || paths.length === 0) return "beyond";

  const mayRead = (path: string): boolean => isInside(folder, path) || isInside(inputs, path);
  const mayWrite = (path: string): boolean =>
    sandbox === "workspace-write" &&
    isInside(folder, path) &&
    !relative(folder, path)
      .split(sep)
      .some((name) => settings.test(name));
  if (kind === "read" || kind === "search") return paths.every(mayRead) ? "within" : "beyond";
  if (kind === "edit" || kind === "delete" || kind === "move")
    return paths.every(mayWrite) ? "within" : "beyond";
  return "beyond";
}

export function pathsOf(call: ToolCall): string[] {
  const { path, filePath, file_path } = inputOf(call);
  const named = [
    ...(call.locations ?? []).map((location) => location.path),
    ...(call.content ?? []).map((part) => part.type === "diff" && part.path),
    path,
    filePath,
    file_path,
  ];
  return [...new Set(named.filter((name) => typeof name === "string"))];
}
