import type { Diff, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { isObject } from "../../contract/json.ts";

/** All that an agent has said so far of one of its tool calls. */
export type ToolCall = ToolCallUpdate;

export function inputOf({ rawInput }: ToolCall): Record<string, unknown> {
  return isObject(rawInput) ? rawInput : {};
}

export function diffsOf({ content }: ToolCall): Diff[] {
  return (content ?? []).filter((part) => part.type === "diff");
}

export function pathsOf(call: ToolCall): string[] {
  const { path, filePath, file_path } = inputOf(call);
  const named = [...(call.locations ?? []).map((location) => location.path), path, filePath, file_path];
  return [...new Set(named.filter((name) => typeof name === "string"))];
}

export function withUpdate(earlier: ToolCall | undefined, later: ToolCall): ToolCall {
  const given = Object.entries(later).filter(([, value]) =>
    Array.isArray(value) ? value.length > 0 : value != null,
  );
  const merged: ToolCall = { ...earlier, ...(Object.fromEntries(given) as ToolCall) };
  if (isObject(earlier?.rawInput) && isObject(later.rawInput)) {
    merged.rawInput = { ...earlier.rawInput, ...later.rawInput };
  }
  return merged;
}
