import { rmSync } from "node:fs";
import { join } from "node:path";
import { limits } from "../../contract/limits.ts";
import type { Config } from "../config/config.ts";
import type { Entry } from "./journal.ts";
import { readRecord, readRecords, type State, writeRecord } from "./state.ts";

/** Where a finished task left off, for its follow-up or its retry. */
export interface Conversation
  extends Pick<Entry, "taskId" | "sessionId" | "place" | "usage" | "target" | "outsideRuns"> {
  requesterId: string;
  commit?: string;
  /** The settings that it was held under. Under others it cannot go on. */
  setting: string;
  endedAt: number;
}

export class Conversations {
  private readonly setting: string;

  constructor(
    private readonly state: State,
    { agent, workspace }: Config,
    usesCheckouts: boolean,
  ) {
    this.setting = JSON.stringify([agent, workspace, usesCheckouts]);
  }

  list(): Conversation[] {
    return readRecords(this.state.conversations);
  }

  save(conversation: Conversation): void {
    writeRecord(this.fileOf(conversation.taskId), conversation);
  }

  remember({ taskId, sessionId, place, checkout, usage, outsideRuns }: Entry, requesterId: string): void {
    if (!sessionId && !checkout?.end) return;
    this.save({
      taskId,
      sessionId,
      place,
      commit: checkout?.end,
      target: checkout?.target,
      outsideRuns,
      usage,
      requesterId,
      setting: this.setting,
      endedAt: Date.now(),
    });
  }

  /** A conversation holds all that its requester said, so it goes to nobody else. */
  find(taskId: string, requesterId: string): Conversation | undefined {
    const conversation = readRecord<Conversation>(this.fileOf(taskId));
    const isTheirs = conversation?.requesterId === requesterId && conversation.setting === this.setting;
    return isTheirs && isFresh(conversation) ? conversation : undefined;
  }

  /** Only one task can resume a conversation. */
  take(taskId: string, requesterId: string): Conversation | undefined {
    const conversation = this.find(taskId, requesterId);
    if (conversation) rmSync(this.fileOf(taskId));
    return conversation;
  }

  forgetOld(): void {
    for (const conversation of this.list()) {
      if (!isFresh(conversation)) rmSync(this.fileOf(conversation.taskId));
    }
  }

  private fileOf(taskId: string): string {
    return join(this.state.conversations, `${taskId}.json`);
  }
}

function isFresh({ endedAt }: Conversation): boolean {
  return Date.now() - endedAt < limits.retention;
}
