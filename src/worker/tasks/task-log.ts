import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { KiB, limits } from "../../contract/limits.ts";
import type { logKinds, NewLogEntry } from "../../contract/operations/logs.ts";
import { isRefusal } from "../connection.ts";
import type { Entry, LogBatch } from "../state/journal.ts";
import { asNote } from "../system/text.ts";
import type { Assignment } from "./assignment.ts";

export type LogKind = (typeof logKinds)[number];

/** Ends a command or an edit in the log, with the end of what it printed. */
export type EndStep = (succeeded: boolean, output?: string) => void;

/** Entries wait this long for others to join them, since each append costs the server a write to disk. */
const gatheringTime = 100;
const batchBytes = 256 * KiB;
/** As many whole lines as fit in one entry, or else a part of a longer line. */
const piece = /.{1,4000}(?:\n|$)|.{4000}/gsu;

/** Sends a task's log to the server in order. It never makes the agent wait, and never fails the task. */
export class TaskLog {
  /** It is part of the journal's entry, so a worker that stops during an outage sends it after its restart. */
  private readonly unsent: LogBatch[];
  /** The batch that can still take entries. */
  private open?: LogBatch;
  private sending?: Promise<void>;

  constructor(
    private readonly assignment: Assignment,
    private readonly entry: Entry,
  ) {
    entry.unsentLog ??= [];
    this.unsent = entry.unsentLog;
  }

  add(kind: LogKind, text: string, step?: Pick<NewLogEntry, "step" | "status">): void {
    const added = { kind, text: asNote(stripVTControlCharacters(text)), ...step };
    const bytes = Buffer.byteLength(JSON.stringify(added));
    const { open } = this;
    if (open && open.bytes + bytes <= batchBytes && open.entries.length < limits.logEntriesPerAppend) {
      open.entries.push(added);
      open.bytes += bytes;
    } else {
      this.open = { key: randomUUID(), entries: [added], bytes };
      this.unsent.push(this.open);
      this.dropMiddle();
    }
    this.sending ??= this.send(gatheringTime);
  }

  /** Logs the words of an agent or a command, however many. */
  say(words: string): void {
    for (const [text] of words.matchAll(piece)) if (text.trim()) this.add("message", text.trimEnd());
  }

  begin(kind: LogKind, text: string): EndStep {
    const step = randomUUID().slice(0, 8);
    this.add(kind, text, { step, status: "running" });
    return (succeeded, output = "") =>
      this.add("output", output, { step, status: succeeded ? "completed" : "failed" });
  }

  /** Resolves once the server has taken or refused every entry so far. */
  async flush(): Promise<void> {
    if (this.unsent.length > 0) this.sending ??= this.send(0);
    await this.sending;
  }

  /** Holds no more than the server would keep: the start and the end. */
  private dropMiddle(): void {
    let [bytes, middle] = [0, 0];
    for (const batch of this.unsent) {
      bytes += batch.bytes;
      if (bytes <= limits.logStartBytes) middle++;
    }
    if (bytes <= limits.logStartBytes + limits.logEndBytes) return;
    const text = "Some entries are missing here, because they came faster than the server took them.";
    // The notice counts as a full batch, so that it stays the first of the middle and is replaced next time.
    const notice = { key: randomUUID(), entries: [{ kind: "notice", text }], bytes: batchBytes };
    this.unsent.splice(middle, 2, notice);
  }

  private async send(after: number): Promise<void> {
    const { taskId: task_id, attempt } = this.entry;
    await sleep(after);
    for (let batch = this.unsent[0]; batch; batch = this.unsent[0]) {
      if (batch === this.open) this.open = undefined;
      const append = { task_id, attempt, entries: batch.entries, request_key: batch.key };
      try {
        await this.assignment.sideStep((client, options) => client.appendLog(append, options));
      } catch (error) {
        // Anything but a refusal means that the job is over.
        if (!isRefusal(error)) break;
      }
      this.unsent.shift();
    }
    this.sending = undefined;
  }
}
