import { useQuery } from "@tanstack/react-query";
import { RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { isFinished } from "../../../src/contract/statuses.ts";
import type { Task } from "../../../src/contract/task.ts";
import { api, hasCode } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { StatusLabel } from "../tasks/status.tsx";
import { ActButton } from "../ui/button.tsx";
import { Notice, Problem } from "../ui/notice.tsx";
import { Subject } from "../ui/subject.tsx";

/** Leads from a task that did not complete to its retry, or offers to make one. */
export function Retry({ task }: { task: Task }): ReactNode {
  const { decides } = useViewer();
  const { status, retried_as } = task;
  const { data: retry } = useQuery({
    queryKey: ["retry", retried_as],
    queryFn: () => findTask(retried_as as string),
    enabled: retried_as !== undefined,
  });

  if (retried_as && retry !== null) {
    return (
      <Notice>
        This task was retried.{" "}
        <Link className="link" href={`/tasks/${retried_as}`}>
          Open the retry
        </Link>{" "}
        {retry && <StatusLabel task={retry} />}
      </Notice>
    );
  }
  if (!isFinished(status) || status === "completed" || !decides(task)) return null;
  return (
    <Subject id={`retry after ${retried_as}`}>
      <RetryButton task={task} />
    </Subject>
  );
}

/** Null if the task has been deleted. */
async function findTask(task_id: string): Promise<Task | null> {
  try {
    return await api.getTask({ task_id });
  } catch (error) {
    if (hasCode(error, "task_not_found")) return null;
    throw error;
  }
}

function RetryButton({ task: { task_id, retried_as = "" } }: { task: Task }): ReactNode {
  const [, navigate] = useLocation();
  const retry = useAction(
    // The key follows from the task, so a second press, tab or device gets the same retry and makes no other.
    () => api.retryTask({ task_id, request_key: `retry ${task_id} ${retried_as}`.trim() }),
    (created) => navigate(`/tasks/${created.task_id}`),
  );
  return (
    <>
      <div className="buttons spread">
        <small>Sends it again as a new task, with those that failed because of it.</small>
        <ActButton kind="primary" icon={RotateCw} busy={retry.isPending} onClick={() => retry.mutate()}>
          Retry
        </ActButton>
      </div>
      <Problem error={retry.error} />
    </>
  );
}
