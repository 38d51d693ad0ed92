import type { ReactNode } from "react";
import { isFinished } from "../../../src/contract/statuses.ts";
import type { Task } from "../../../src/contract/task.ts";
import { hasCode } from "../api/client.ts";
import { useLog } from "../api/logs.ts";
import { Notice } from "../ui/notice.tsx";
import { useSteady } from "../ui/use-steady.ts";
import { LogView } from "./log-view.tsx";

/** What the agent says and does, as it happens. Only the person who owns the worker may read it. */
export function Log({ task }: { task: Task }): ReactNode {
  const { entries: latest, error } = useLog(task.task_id);
  const entries = useSteady(latest);
  // The whole page already says so when the server is out of reach or the sign-in has lapsed.
  const problem = hasCode(error, "unavailable", "unauthenticated") ? undefined : error;
  return (
    <>
      {problem && <Notice tone="bad">The log cannot be read. {problem.message}</Notice>}
      {entries.length > 0 && (
        <LogView entries={entries} liveAttempt={isFinished(task.status) ? undefined : task.attempt} />
      )}
    </>
  );
}
