import { useCallback, useRef, useState } from "react";
import { SECOND } from "../../../src/contract/limits.ts";
import type { LogEntry } from "../../../src/contract/operations/logs.ts";
import { api } from "./client.ts";
import { pause, retryPause, useFollowing, waitForNews } from "./waiting.ts";

/** However fast an agent writes, the page reads no more often than this. */
const breather = 0.05 * SECOND;

/** Repeats `read` for as long as the tab is in view. Gives the error of the last read, if that failed. */
function useReadingWhileVisible(read: (signal: AbortSignal) => Promise<void>): Error | undefined {
  const [error, setError] = useState<Error>();
  useFollowing(
    useCallback(
      async (signal) => {
        while (!signal.aborted && !document.hidden) {
          try {
            await read(signal);
            setError(undefined);
            await pause(breather);
          } catch (cause) {
            if (signal.aborted) return;
            setError(cause as Error);
            await pause(retryPause);
          }
        }
      },
      [read],
    ),
  );
  return error;
}

/** A task's whole log, as it grows. It may grow after the task has finished, if its worker was cut off. */
export function useLog(task_id: string): { entries: LogEntry[]; error?: Error } {
  const [entries, setEntries] = useState<LogEntry[]>([]);
  const log = useRef({ entries, next: 0 });
  const read = useCallback(
    async (signal: AbortSignal) => {
      const { entries: earlier, next: after_sequence } = log.current;
      const page = await waitForNews(
        (wait_seconds) => api.readLog({ task_id, after_sequence, wait_seconds }, { signal }),
        ({ next_sequence }) => next_sequence !== after_sequence,
      );
      signal.throwIfAborted();
      if (page.next_sequence === after_sequence) return;
      // After a restore the log is shorter than what was read of it, and the server sends it from its start.
      const kept = page.last_sequence < after_sequence ? [] : earlier;
      log.current = { entries: kept.concat(page.entries), next: page.next_sequence };
      // Showing each page of a long log as it loads would make the view jump.
      const loading = page.next_sequence < page.last_sequence;
      setEntries((shown) => (loading && shown.length === 0 ? shown : log.current.entries));
    },
    [task_id],
  );
  return { entries, error: useReadingWhileVisible(read) };
}

/** The latest line of each running task that the viewer's mailboxes work on, by task id. */
export function useLatestLines(): Map<string, string> {
  const [lines, setLines] = useState(new Map<string, string>());
  const cursor = useRef<string>(undefined);
  useReadingWhileVisible(
    useCallback(async (signal) => {
      const after = cursor.current;
      const reply = await waitForNews(
        (wait_seconds) => api.listLogLines({ after, wait_seconds }, { signal }),
        (reply) => reply.cursor !== after,
      );
      cursor.current = reply.cursor;
      setLines(new Map(reply.lines.map(({ task_id, text }) => [task_id, text])));
    }, []),
  );
  return lines;
}
