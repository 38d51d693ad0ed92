import { Ban, CircleStop, CircleX, TimerOff, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Task } from "../../../src/contract/task.ts";
import { useViewer } from "../api/viewer.ts";
import { silenceOf } from "../tasks/silence.ts";
import { Exact } from "../text/exact.tsx";
import { Notice } from "../ui/notice.tsx";
import { useNow } from "../ui/time.tsx";
import { Panel } from "./panel.tsx";
import { Steer } from "./steering.tsx";

/** A worker that has gone quiet or has yet to stop, and what the owner can do about it. */
export function Stalled({ task }: { task: Task }): ReactNode {
  const { nameOf, decides } = useViewer();
  const worker = <bdi>{nameOf(task.worker_id)}</bdi>;

  switch (task.status) {
    case "interrupted":
      return (
        <Panel tone="bad" icon={TriangleAlert} title="The worker's lease ran out">
          <p>
            {worker} went quiet during attempt {task.attempt}. If it comes back, it carries on. Nothing runs a
            second time unless you say so.
          </p>
          {decides(task) && (
            <div className="buttons">
              <Steer task={task} action="run_again" />
              <Steer task={task} action="give_up" />
            </div>
          )}
        </Panel>
      );
    case "cancel_requested":
      return (
        <Panel tone="neutral" icon={CircleStop} title="Waiting for the worker to stop">
          <p>{worker} has been asked to stop, and may still be working until it confirms.</p>
          {decides(task) && (
            <div className="buttons">
              <Steer task={task} action="stop_waiting" />
            </div>
          )}
        </Panel>
      );
    default:
      return null;
  }
}

/** What the server's own trouble means for this task. */
export function Warnings({ task }: { task: Task }): ReactNode {
  const { decides } = useViewer();
  return (
    <>
      {task.held && (
        <Notice tone="attention">
          This task may have been done since the backup was made. It can be cancelled, but cannot go on until{" "}
          {decides(task) ? "you release it" : "its owner releases it"}.
        </Notice>
      )}
      {task.damaged && (
        <Notice tone="bad">Some of this task's text is damaged in the database, and cannot be shown.</Notice>
      )}
    </>
  );
}

/** What has gone wrong or is taking long, if anything. */
export function StatusPanel({ task }: { task: Task }): ReactNode {
  const { nameOf } = useViewer();
  const silence = silenceOf(task, useNow());
  const worker = <bdi>{nameOf(task.worker_id)}</bdi>;

  switch (task.status) {
    case "failed":
    case "expired":
      return (
        <Panel tone="bad" icon={task.status === "failed" ? CircleX : TimerOff} title="Why it did not finish">
          <Exact text={task.error?.message ?? "No reason was given."} />
        </Panel>
      );
    case "rejected":
      return (
        <Panel tone="neutral" icon={Ban} title="Why it was rejected">
          <Exact text={task.note || "No reason was given."} />
        </Panel>
      );
    default:
      if (task.unconfirmed) {
        return (
          <Notice tone="attention">
            {worker} never confirmed that it stopped. The work may have gone on.
          </Notice>
        );
      }
      return (
        silence && (
          <Notice tone="attention">
            {silence}. Check that the agent behind {worker} is running.
          </Notice>
        )
      );
  }
}
