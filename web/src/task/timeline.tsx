import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { type Action, statusTable } from "../../../src/contract/statuses.ts";
import type { TaskEvent, TaskWithHistory } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { useViewer } from "../api/viewer.ts";
import { StatusIcon } from "../tasks/status.tsx";
import { Exact } from "../text/exact.tsx";
import { Button } from "../ui/button.tsx";
import { clip } from "../ui/format.ts";
import { Section } from "../ui/layout.tsx";
import { Awaited } from "../ui/loaded.tsx";
import { Time } from "../ui/time.tsx";
import { Delivery } from "./delivery.tsx";

const deeds: Partial<Record<Action, string>> = {
  create: "created the task",
  start: "started work",
  progress: "reported progress",
  request_approval: "asked for approval",
  request_input: "asked a question",
  complete: "completed the task",
  fail: "reported failure",
  reject: "rejected the task",
  cancelled: "confirmed that it stopped",
  run_again: "ran the task again",
  give_up: "gave up on the task",
  stop_waiting: "stopped waiting for the worker",
  extend: "extended the deadline",
  approve: "approved the proposal",
  decline: "declined the proposal",
  answer: "answered",
  comment: "commented",
  cancel: "asked to cancel",
  renew: "came back",
  edit: "edited the task",
  delete: "deleted the task",
  attach: "attached a file",
  release: "released the task to its worker",
  dependency_failed: "failed the task, since one that it needs fell short",
  lapse: "saw the worker's lease run out",
  expire: "closed the task at its deadline",
};

export function Timeline({ task }: { task: TaskWithHistory }): ReactNode {
  return (
    <Section title="History">
      <ol className="timeline">
        <Events task={task} events={task.events} />
      </ol>
    </Section>
  );
}

/** One page of history, after a button that loads the page before it. */
function Events({ task, events }: { task: TaskWithHistory; events: TaskEvent[] }): ReactNode {
  const before_revision = events[0]?.revision ?? 1;
  const [wanted, setWanted] = useState(false);
  const earlier = useQuery({
    queryKey: ["history", task.task_id, before_revision],
    queryFn: () => api.getTask({ task_id: task.task_id, before_revision }),
    enabled: wanted,
    staleTime: "static",
    placeholderData: (previous) => previous,
  });

  return (
    <>
      {earlier.data && <Events task={task} events={earlier.data.events} />}
      {!earlier.data && before_revision > 1 && (
        <li className="timeline-more">
          {wanted ? (
            <Awaited error={earlier.error} />
          ) : (
            <Button onClick={() => setWanted(true)}>Show earlier history</Button>
          )}
        </li>
      )}
      {events.map((event) => (
        <Entry key={event.revision} task={task} event={event} />
      ))}
    </>
  );
}

function Entry({ task, event }: { task: TaskWithHistory; event: TaskEvent }): ReactNode {
  const { nameOf, account } = useViewer();
  const { actor, actor_id, action, status, note, progress, earlier, approval } = event;
  const person = actor_id === account.account_id ? "You" : "The requester's owner";
  const who = actor === "server" ? "Intray" : actor === "owner" ? person : nameOf(actor_id as string);
  // The panel above already shows the newest proposal whole.
  const repeated = action === "request_approval" && approval?.id === task.approval?.id;

  return (
    <li>
      <StatusIcon status={status} progress={progress} />
      <div className="timeline-line">
        <span>
          <bdi className="who">{who}</bdi>
          {actor !== "owner" && actor !== "server" && <span className="agent-tag">{actor}</span>}{" "}
          {deeds[action] ?? `moved the task to “${statusTable[status].label}”`}
          {action === "progress" && progress > 0 && ` (${progress}%)`}
          {event.signature && ", signed with a passkey"}
          {approval?.status === "withdrawn" && ", which withdrew the proposal"}
          {" · "}
          <Time at={event.created_at} />
        </span>
        <Delivery notification={event.notification} />
      </div>
      {note && !repeated && (
        <blockquote>
          <Excerpt text={note} />
        </blockquote>
      )}
      {Object.entries(earlier ?? {}).map(([field, text]) => (
        <blockquote key={field}>
          <small>Earlier {field}</small>
          <Excerpt text={text} />
        </blockquote>
      ))}
    </li>
  );
}

const excerptLength = 500;

/** Long notes open on request, which keeps a history readable, and quick to draw whatever a worker sends. */
function Excerpt({ text }: { text: string }): ReactNode {
  const [whole, setWhole] = useState(false);
  if (text.length <= excerptLength) return <Exact text={text} />;
  return (
    <>
      <Exact text={whole ? text : `${clip(text, excerptLength)}…`} />
      <Button kind="quiet" aria-expanded={whole} onClick={() => setWhole(!whole)}>
        {whole ? "Show less" : "Show all"}
      </Button>
    </>
  );
}
