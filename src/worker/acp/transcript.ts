import { EventEmitter, once } from "node:events";
import type { SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { isObject } from "../../contract/json.ts";
import { SECOND } from "../../contract/limits.ts";
import type { Profile } from "../agents/profile.ts";
import type { Usage } from "../state/journal.ts";
import { allow } from "../system/signals.ts";
import { tail } from "../system/text.ts";

export type ToolCall = ToolCallUpdate;

/** What the worker needs to remember of one turn. */
export class Transcript {
  failed = false;
  usedTools = false;
  stopReason?: string;
  private words = "";
  /** The message that `words` belongs to. A tool call ends one, for agents that do not number theirs. */
  private messageId: string | null | undefined;
  private readonly calls = new Map<string, ToolCall>();
  private readonly updates = new EventEmitter();

  constructor(
    private readonly profile: Profile,
    private readonly usage: Usage,
  ) {}

  get lastWords(): string {
    return this.words.trim();
  }

  add(update: SessionUpdate): void {
    if (this.profile.reportsFailure?.(update)) this.failed = true;
    switch (update.sessionUpdate) {
      case "agent_message_chunk": {
        if (update.content.type !== "text") return;
        const id = update.messageId ?? null;
        this.words = tail((id === this.messageId ? this.words : "") + update.content.text);
        this.messageId = id;
        return;
      }
      case "tool_call":
      case "tool_call_update": {
        const id = update.toolCallId;
        this.usedTools = true;
        if (update.sessionUpdate === "tool_call") this.messageId = undefined;
        if (update.status === "completed" || update.status === "failed") this.calls.delete(id);
        else this.calls.set(id, merge(this.calls.get(id), update));
        this.updates.emit(`call ${id}`);
        return;
      }
      case "usage_update":
        this.usage.cost = update.cost ?? this.usage.cost;
    }
  }

  /** A permission prompt may leave out the diff or the arguments, which came with the call's own updates. */
  async complete(asked: ToolCall): Promise<ToolCall> {
    const id = asked.toolCallId;
    if (this.profile.sendsDetailsLate && this.calls.get(id)?.status === "pending") {
      await allow(5 * SECOND, once(this.updates, `call ${id}`));
    }
    const call = merge(this.calls.get(id), asked);
    return this.profile.readCall?.(call) ?? call;
  }
}

function merge(earlier: ToolCall | undefined, later: ToolCall): ToolCall {
  const given = Object.entries(later).filter(([, value]) =>
    Array.isArray(value) ? value.length > 0 : value != null,
  );
  const merged: ToolCall = { ...earlier, ...(Object.fromEntries(given) as ToolCall) };
  if (isObject(earlier?.rawInput) && isObject(later.rawInput)) {
    merged.rawInput = { ...earlier.rawInput, ...later.rawInput };
  }
  return merged;
}
