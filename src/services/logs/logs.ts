import type { Output } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import type { LogEntry, NewLogEntry } from "../../contract/operations/logs.ts";
import type { Status } from "../../contract/statuses.ts";
import { canRead, plays, taskNotFound } from "../../core/access.ts";
import { checkAttempt } from "../../core/guards.ts";
import type { Task } from "../../core/task.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import { fileBytesOf } from "../../store/files/files.ts";
import * as logs from "../../store/logs/logs.ts";
import { mailboxIdsOf } from "../../store/mailboxes/mailboxes.ts";
import { listTaskIds } from "../../store/tasks/task-lists.ts";
import type { Agent, Call, Caller } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { readTask } from "../tasks/reads.ts";
import { keyOfRequest } from "../tasks/writes.ts";
import { isoTime } from "../time/iso-time.ts";

const longestLine = 200;
const running: Status[] = ["working", "cancel_requested"];

/** The last line of the last entry that says what the agent is doing. A command's output does not. */
function lineOf(entries: NewLogEntry[]): logs.LogLine | undefined {
  const entry = entries.findLast(({ kind, text }) => kind !== "output" && text.trim() !== "");
  if (!entry) return undefined;
  const lines = entry.text.trim().split("\n");
  const line = (entry.kind === "message" ? lines.at(-1) : lines[0]) as string;
  return {
    kind: entry.kind,
    text: [...line.trim().slice(0, 2 * longestLine)].slice(0, longestLine).join(""),
  };
}

function checkWriter(task: Task | undefined, caller: Agent): asserts task is Task {
  if (!task || !canRead(caller, task)) throw taskNotFound();
  if (!plays("worker", caller, task))
    throw new IntrayError("forbidden", "Only its worker may write this task's log.");
}

/** A log can show the files of the person who runs the worker, so no other account may read it. */
function checkReader({ worker }: Task, caller: Caller): void {
  if (worker.accountId === (caller.kind === "agent" ? caller.accountId : caller.id)) return;
  throw new IntrayError("forbidden", "Only the account that owns its worker may read this task's log.");
}

async function readPage(
  { store }: Services,
  { share }: Call,
  id: string,
  after: number,
): Promise<Output<"read_log">> {
  const end = (await logs.readLog(store, id))?.last_sequence ?? 0;
  // A cursor past the end comes from before a restore, and its reader starts again.
  let reached = after > end ? 0 : after;
  if (reached === end) return { entries: [], next_sequence: end, last_sequence: end };

  await share.reserve(logs.largestLogPage);
  const entries: LogEntry[] = [];
  for (const { first, attempt, at, entries: written } of await logs.readChunks(store, id, reached)) {
    const when = { attempt, created_at: isoTime(at) };
    const omitted = first - reached - 1;
    if (omitted > 0) {
      const text = `${omitted} entries are missing here. A long log keeps only its start and its end.`;
      entries.push({ kind: "notice", text, omitted, sequence: first - 1, ...when });
    }
    written.forEach((entry, index) => {
      if (first + index > reached) entries.push({ ...entry, sequence: first + index, ...when });
    });
    reached = first + written.length - 1;
  }
  return { entries, next_sequence: reached, last_sequence: Math.max(end, reached) };
}

export const logHandlers = {
  /** A finished task's log can still grow, because its worker may have been cut off from the server until then. */
  append_log(services, input, { caller }) {
    const { task_id, entries, attempt } = input;
    const key = keyOfRequest(services, caller, input.request_key, ["log", input]);
    return services.commits.submit({
      lane: laneOf(caller),
      prepare: (batch) => batch.tasks.want(task_id),
      async run({ tasks, transaction, vault, now }) {
        const task = await tasks.get(task_id);
        checkWriter(task, caller);
        const [before = logs.newLog(task_id, caller.accountId), [earlier], used] = await Promise.all([
          logs.readLog(transaction, task_id),
          logs.chunksByKey(transaction, { id: task_id, key: key.key }),
          fileBytesOf(transaction, caller.accountId),
        ]);
        if (earlier?.fingerprint === key.fingerprint)
          return { next_sequence: earlier.sequence, duplicate: true };
        if (earlier)
          throw new IntrayError(
            "idempotency_conflict",
            "You used this request key for other entries. Use a new key.",
          );
        checkAttempt(task, { action: "progress", attempt });
        if (used >= services.plans[caller.plan].file_bytes) {
          throw new IntrayError(
            "task_account_storage_limit",
            "Logs count against the worker's file storage, which is full. Its owner can delete finished tasks.",
          );
        }
        const chunk = { entries, attempt: task.attempt, at: now };
        const line = lineOf(entries);
        const log = await logs.appendChunk(transaction, vault, before, { chunk, line, key });
        transaction.announce(`log:${task_id}`);
        if (line) transaction.announce(`log-lines:${caller.accountId}`);
        return { next_sequence: log.last_sequence, duplicate: false };
      },
    });
  },

  async read_log(services, { task_id, after_sequence, wait_seconds }, call) {
    checkReader(await readTask(services, call.caller, task_id), call.caller);
    return services.waits.watch(
      {
        topic: `log:${task_id}`,
        seconds: wait_seconds,
        read: () => readPage(services, call, task_id, after_sequence),
        isNews: ({ next_sequence }) => next_sequence !== after_sequence,
      },
      call,
    );
  },

  list_log_lines({ store, clock, waits }, { after, wait_seconds }, call) {
    async function read(): Promise<Output<"list_log_lines">> {
      const mailboxes = await mailboxIdsOf(store, call.caller.id);
      const search = {
        mailboxes,
        role: "worker",
        statuses: running,
        order: "desc",
        limit: limits.taskPage,
      } as const;
      const lines = await logs.latestLines(store, await listTaskIds(store, search, clock.now()));
      return { lines, cursor: store.vault.fingerprint(JSON.stringify(lines)) };
    }
    const topic = `log-lines:${call.caller.id}`;
    return waits.watch(
      { topic, seconds: wait_seconds, read, isNews: ({ cursor }) => cursor !== after },
      call,
    );
  },
} satisfies Partial<Handlers>;
