import { ArrowRight } from "lucide-react";
import { createContext, type ReactNode, use } from "react";
import { Link } from "wouter";
import type { TaskSummary } from "../../../src/contract/task.ts";
import { useLatestLines } from "../api/logs.ts";
import { useViewer } from "../api/viewer.ts";
import { Plain } from "../text/plain.tsx";
import { Time, useNow } from "../ui/time.tsx";
import { useSteady } from "../ui/use-steady.ts";
import { silenceOf } from "./silence.ts";
import { StatusIcon, StatusLabel } from "./status.tsx";

const LatestLines = createContext(new Map<string, string>());

/** Gives the rows inside it the latest line of each running task's log, through one request for them all. */
export function LiveRows({ children }: { children: ReactNode }): ReactNode {
  return <LatestLines value={useSteady(useLatestLines())}>{children}</LatestLines>;
}

/** The one line that says most about where a task stands. */
function gistOf({ status, approval, question, error, note }: TaskSummary): string {
  const asked =
    status === "awaiting_approval" ? approval?.summary : status === "awaiting_input" && question?.text;
  return (asked || error?.message || note || "").trim().slice(0, 200).split(/\r?\n/)[0] as string;
}

function TaskRow({ task }: { task: TaskSummary }): ReactNode {
  const { nameOf } = useViewer();
  const silence = silenceOf(task, useNow());
  const lines = use(LatestLines);
  // A task that has stopped running keeps its line until the next read, which must not cover its proposal or error.
  const running = task.status === "working" || task.status === "cancel_requested";
  const line = running ? lines.get(task.task_id) : undefined;
  const gist = line ?? gistOf(task);
  return (
    <Link href={`/tasks/${task.task_id}`} className="task-row" data-row>
      <StatusIcon status={task.status} progress={task.progress} />
      <span className="task-row-title">
        <Plain text={task.title} />
      </span>
      {gist && (
        <span className={line ? "task-row-gist live" : "task-row-gist"}>
          <Plain text={gist} />
        </span>
      )}
      <span className="task-row-facts">
        {silence ? <span className="badge tone-attention">{silence}</span> : <StatusLabel task={task} />}
        <span className="route">
          <bdi>{nameOf(task.requester_id)}</bdi>
          <ArrowRight role="img" aria-label="to" />
          <bdi>{nameOf(task.worker_id)}</bdi>
        </span>
      </span>
      <Time at={task.updated_at} />
    </Link>
  );
}

interface TaskRowsProps {
  tasks: TaskSummary[];
  /** One line each, two lines each, or cards for a board. */
  look: "dense" | "roomy" | "cards";
}

export function TaskRows({ tasks, look }: TaskRowsProps): ReactNode {
  return (
    <ul className={`task-rows ${look}`}>
      {tasks.map((task) => (
        <li key={task.task_id}>
          <TaskRow task={task} />
        </li>
      ))}
    </ul>
  );
}
