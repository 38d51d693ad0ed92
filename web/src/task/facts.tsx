import type { ReactNode } from "react";
import { Link } from "wouter";
import { isFinished } from "../../../src/contract/statuses.ts";
import type { Task } from "../../../src/contract/task.ts";
import { useViewer } from "../api/viewer.ts";
import { Plain } from "../text/plain.tsx";
import { CopyButton } from "../ui/copy.tsx";
import { formatCount, formatDollars, formatMoment, shortCommit } from "../ui/format.ts";
import { Avatar } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";
import { Extend } from "./steering.tsx";

export function Facts({ task }: { task: Task }): ReactNode {
  const { task_id, expires_at, default_deadline, erases_at, attempt, max_attempts } = task;
  const finished = isFinished(task.status);
  return (
    <section className="facts" aria-label="Details">
      <dl>
        <Fact name="Requester">
          <MailboxName id={task.requester_id} />
        </Fact>
        <Fact name="Worker">
          <MailboxName id={task.worker_id} />
        </Fact>
        <Work task={task} />
        <Spending task={task} />
        <Fact name="Created">
          <Time at={task.created_at} />
        </Fact>
        <Fact name={finished ? "Finished" : "Updated"}>
          <Time at={task.updated_at} />
        </Fact>
        {expires_at && !finished && <Deadline task={task} at={expires_at} />}
        {erases_at && (
          <Fact name="Kept until">
            <time dateTime={erases_at}>
              {formatMoment(Date.parse(erases_at))}
              {default_deadline && !finished && " or later"}
            </time>
          </Fact>
        )}
        {(attempt > 1 || max_attempts > 1) && (
          <Fact name="Attempt">{attempt > max_attempts ? attempt : `${attempt} of ${max_attempts}`}</Fact>
        )}
        {task.retry_of && (
          <Fact name="Retry of">
            <Link className="link" href={`/tasks/${task.retry_of}`}>
              The earlier task
            </Link>
          </Fact>
        )}
        <Fact name="Task id">
          <span className="id" title={task_id}>
            {task_id}
          </span>
          <CopyButton text={task_id} what="task id" />
        </Fact>
      </dl>
    </section>
  );
}

/** Where the work is done, and where it ends up. */
function Work({ task: { project, merge, branch, commit } }: { task: Task }): ReactNode {
  return (
    <>
      {project && (
        <Fact name="Project">
          <Plain text={project} />
        </Fact>
      )}
      {merge && <Fact name="Merge">On approval</Fact>}
      {branch && (
        <Fact name="Branch">
          <span className="id" title={branch}>
            <Plain text={branch} />
          </span>
          <CopyButton text={branch} what="branch" />
        </Fact>
      )}
      {commit && (
        <Fact name="Commit">
          <span className="id" title={commit}>
            {shortCommit(commit)}
          </span>
          <CopyButton text={commit} what="commit" />
        </Fact>
      )}
    </>
  );
}

/** A figure that the agent did not report is left out, and never shown as zero. */
function Spending({ task: { usage = {} } }: { task: Task }): ReactNode {
  const { input_tokens, output_tokens, cost_usd } = usage;
  return (
    <>
      {input_tokens !== undefined && <Fact name="Tokens in">{formatCount(input_tokens)}</Fact>}
      {output_tokens !== undefined && <Fact name="Tokens out">{formatCount(output_tokens)}</Fact>}
      {cost_usd !== undefined && <Fact name="Cost">{formatDollars(cost_usd)}</Fact>}
    </>
  );
}

/** A deadline that nobody chose stands still while the task waits, so a countdown would then be untrue. */
function Deadline({ task, at }: { task: Task; at: string }): ReactNode {
  const { decides } = useViewer();
  return (
    <Fact name="Expires">
      {task.default_deadline === "paused" ? (
        <span>Not while it waits</span>
      ) : (
        <span>
          <Time at={at} />
          {task.default_deadline && " or later"}
        </span>
      )}
      {decides(task) && <Extend task={task} deadline={Date.parse(at)} />}
    </Fact>
  );
}

function Fact({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function MailboxName({ id }: { id: string }): ReactNode {
  const { nameOf, mailboxes } = useViewer();
  const name = <bdi>{nameOf(id)}</bdi>;
  return (
    <>
      <Avatar name={nameOf(id)} />
      {mailboxes.some(({ mailbox_id }) => mailbox_id === id) ? (
        <Link href={`/mailboxes/${id}`}>{name}</Link>
      ) : (
        <span>
          {name} <small>(someone else's)</small>
        </span>
      )}
    </>
  );
}
