import { CornerDownRight } from "lucide-react";
import type { ReactNode } from "react";
import { isFinished } from "../../../src/contract/statuses.ts";
import type { TaskWithHistory } from "../../../src/contract/task.ts";
import { hasCode } from "../api/client.ts";
import { useTask } from "../api/queries.ts";
import { useViewer } from "../api/viewer.ts";
import { Log } from "../log/log.tsx";
import { NotFound, Page } from "../shell/page.tsx";
import { StatusIcon, StatusLabel } from "../tasks/status.tsx";
import { Plain } from "../text/plain.tsx";
import { LinkButton } from "../ui/button.tsx";
import { Awaited } from "../ui/loaded.tsx";
import { Subject } from "../ui/subject.tsx";
import { useSteady } from "../ui/use-steady.ts";
import { Chain } from "./chain.tsx";
import { Check } from "./check.tsx";
import { Comment } from "./comment.tsx";
import { Request, Result } from "./content.tsx";
import { Decided, Decision } from "./decision.tsx";
import { Delete } from "./delete.tsx";
import { Facts } from "./facts.tsx";
import { Files } from "./files.tsx";
import { Inputs } from "./inputs.tsx";
import { canCancel, cancellationId, commentId, promptOf } from "./prompt.ts";
import { Question } from "./question.tsx";
import { UnsentReplies } from "./reply.tsx";
import { Retry } from "./retry.tsx";
import { CurrentPrompt } from "./review.tsx";
import { Stalled, StatusPanel, Warnings } from "./status-panel.tsx";
import { Cancel } from "./steering.tsx";
import { Timeline } from "./timeline.tsx";

const parent = { href: "/tasks", title: "Tasks" };

export function TaskPage({ taskId }: { taskId: string }): ReactNode {
  const { decides, ownsWorker } = useViewer();
  const query = useTask(taskId);
  const task = useSteady(query.data);

  if (hasCode(query.error, "task_not_found", "invalid_argument")) {
    return <NotFound what="task" why="It may belong to another account, or have been deleted." />;
  }
  if (!task) {
    return (
      <Page title="Task" parent={parent}>
        <Awaited error={query.error} />
      </Page>
    );
  }
  return (
    <Page title={task.title} parent={parent} width="full" actions={decides(task) && <Actions task={task} />}>
      <div className="task steady">
        <div className="sections">
          <Heading task={task} />
          <Warnings task={task} />
          <StatusPanel task={task} />
          <Retry task={task} />
          <Check task={task} />
          {task.status === "completed" && <Result task={task} />}
          <Exchange task={task} />
          {task.status !== "completed" && <Result task={task} />}
          {ownsWorker(task) && <Log task={task} />}
          {decides(task) && !isFinished(task.status) && (
            <Subject id={commentId}>
              <Comment task={task} />
            </Subject>
          )}
          <Request task={task} />
          <Files task={task} />
          <Inputs task={task} />
          <Chain task={task} />
          <Timeline task={task} />
        </div>
        <Facts task={task} />
      </div>
    </Page>
  );
}

/** What the task asks of its owner now, and what became of the last proposal and of replies that came too late. */
function Exchange({ task }: { task: TaskWithHistory }): ReactNode {
  const { status, approval } = task;
  const unsent = <UnsentReplies task={task} />;
  // The notices go where the person's field and buttons were, which may be far below the top of the page.
  const belowProposal = approval !== undefined && promptOf(task) === undefined;
  return (
    <>
      <CurrentPrompt task={task}>
        <Stalled task={task} />
        {approval?.status === "pending" && <Decision task={task} approval={approval} />}
        {status === "awaiting_input" && <Question task={task} />}
      </CurrentPrompt>
      {!belowProposal && unsent}
      {approval && <Decided approval={approval}>{belowProposal && unsent}</Decided>}
    </>
  );
}

function Actions({ task }: { task: TaskWithHistory }): ReactNode {
  if (isFinished(task.status))
    return (
      <>
        <Delete task={task} />
        <FollowUp task={task} />
      </>
    );
  return (
    canCancel(task) && (
      <Subject id={cancellationId}>
        <Cancel task={task} />
      </Subject>
    )
  );
}

function FollowUp({ task }: { task: TaskWithHistory }): ReactNode {
  const params = new URLSearchParams({
    from: task.requester_id,
    to: task.worker_id,
    follow_up_to: task.task_id,
  });
  if (task.project) params.set("project", task.project);
  if (task.merge) params.set("merge", "true");
  return (
    <LinkButton icon={CornerDownRight} href={`/tasks/new?${params}`}>
      Follow up
    </LinkButton>
  );
}

function Heading({ task }: { task: TaskWithHistory }): ReactNode {
  const { status, progress } = task;
  return (
    <header className="task-heading">
      <h1 className="page-title">
        <Plain text={task.title} />
      </h1>
      <div className="task-status" role="status">
        <StatusIcon status={status} progress={progress} />
        <StatusLabel task={task} />
        {progress > 0 && !isFinished(status) && (
          <>
            <progress max={100} value={progress} aria-label="Progress" />
            <small>{progress}%</small>
          </>
        )}
      </div>
    </header>
  );
}
