import { EventEmitter, once } from "node:events";
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { SECOND } from "../../contract/limits.ts";
import type { Profile } from "../agents/profile.ts";
import type { Meter } from "../spending/meter.ts";
import { allow } from "../system/signals.ts";
import { tail } from "../system/text.ts";
import type { Activity } from "./activity.ts";
import { type ToolCall, withUpdate } from "./tool-call.ts";

/** What the worker needs to remember of one turn. */
export class Transcript {
  failed = false;
  usedTools = false;
  stopReason?: string;
  /** Whether the worker asked the agent to end this turn early, to go on in the next. */
  wasInterrupted = false;
  endedCalls = 0;
  /** The sum of the context's size at each call to the model, which is about what those calls used. */
  contextTokens = 0;
  readonly updates = new EventEmitter();
  private words = "";
  /** The message that `words` belongs to. A tool call ends one, for agents that do not number theirs. */
  private messageId: string | null | undefined;
  private readonly calls = new Map<string, ToolCall>();

  constructor(
    private readonly profile: Profile,
    private readonly meter: Meter,
    private readonly activity: Activity,
  ) {}

  get lastWords(): string {
    return this.words.trim();
  }

  /** Whether the agent has begun on the turn, and has no tool call under way. */
  get isBetweenCalls(): boolean {
    return (this.usedTools || this.words !== "") && this.calls.size === 0;
  }

  add(update: SessionUpdate): void {
    if (this.profile.reportsFailure?.(update)) this.failed = true;
    this.activity.add(update);
    this.record(update);
    this.updates.emit("any");
  }

  private record(update: SessionUpdate): void {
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
        const call = withUpdate(this.calls.get(id), update);
        this.activity.addCall(this.profile.readCall?.(call) ?? call, update);
        if (update.status === "completed" || update.status === "failed") {
          this.calls.delete(id);
          this.endedCalls++;
        } else {
          this.calls.set(id, call);
        }
        this.updates.emit(`call ${id}`);
        return;
      }
      case "usage_update":
        this.contextTokens += update.used;
        if (update.cost) this.meter.noteCost(update.cost);
    }
  }

  /** A permission prompt may leave out the diff or the arguments, which came with the call's own updates. */
  async complete(asked: ToolCall): Promise<ToolCall> {
    const id = asked.toolCallId;
    if (this.profile.sendsDetailsLate && this.calls.get(id)?.status === "pending") {
      await allow(5 * SECOND, once(this.updates, `call ${id}`));
    }
    const call = withUpdate(this.calls.get(id), asked);
    return this.profile.readCall?.(call) ?? call;
  }
}
