import { rmSync } from "node:fs";
import { join } from "node:path";
import { limits } from "../../contract/limits.ts";
import type { Config } from "../config/config.ts";
import type { Entry } from "./journal.ts";
import { readRecord, readRecords, type State, writeRecord } from "./state.ts";

/** Where a finished task left off, for its follow-up. */
export interface Conversation extends Pick<Entry, "taskId" | "sessionId" | "worktree" | "usage"> {
  requesterId: string;
  /** The settings that it was held under. Under others it cannot go on. */
  setting: string;
  endedAt: number;
}

export class Conversations {
  private readonly setting: string;

  constructor(
    private readonly state: State,
    { agent, workspace }: Config,
    worktrees: boolean,
  ) {
    this.setting = JSON.stringify([agent, workspace, worktrees]);
  }

  remember({ taskId, sessionId, worktree, usage }: Entry, requesterId: string): void {
    if (!sessionId && !worktree) return;
    const { setting } = this;
    const conversation = { taskId, sessionId, worktree, usage, requesterId, setting, endedAt: Date.now() };
    writeRecord(this.fileOf(taskId), conversation satisfies Conversation);
  }

  /** A conversation holds all that its requester said, so it goes to nobody else, and to one task only. */
  take(taskId: string, requesterId: string): Conversation | undefined {
    const conversation = readRecord<Conversation>(this.fileOf(taskId));
    if (conversation?.requesterId !== requesterId || conversation.setting !== this.setting) return undefined;
    rmSync(this.fileOf(taskId));
    return isFresh(conversation) ? conversation : undefined;
  }

  forgetOld(): void {
    for (const conversation of readRecords<Conversation>(this.state.conversations)) {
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
