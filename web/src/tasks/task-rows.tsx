import { ArrowRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { TaskSummary } from "../../../src/contract/task.ts";
import { useViewer } from "../api/viewer.ts";
import { Plain } from "../text/plain.tsx";
import { Time, useNow } from "../ui/time.tsx";
import { silenceOf } from "./silence.ts";
import { StatusIcon, StatusLabel } from "./status.tsx";

/** The one line that says most about where a task stands. */
function gistOf({ status, approval, question, error, note }: TaskSummary): string {
  const asked =
    status === "awaiting_approval" ? approval?.summary : status === "awaiting_input" && question?.text;
  return (asked || error?.message || note || "").trim().slice(0, 200).split(/\r?\n/)[0] as string;
}

function TaskRow({ task }: { task: TaskSummary }): ReactNode {
  const { nameOf } = useViewer();
  const silence = silenceOf(task, useNow());
  const gist = gistOf(task);
  return (
    <Link href={`/tasks/${task.task_id}`} className="task-row" data-row>
      <StatusIcon status={task.status} progress={task.progress} />
      <span className="task-row-title">
        <Plain text={task.title} />
      </span>
      {gist && (
        <span className="task-row-gist">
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
