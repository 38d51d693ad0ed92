import { Bot, X } from "lucide-react";
import { type ReactNode, useId } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { useTask, useTasks } from "../api/queries.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Page } from "../shell/page.tsx";
import { Plain } from "../text/plain.tsx";
import { ActButton, Button, LinkButton } from "../ui/button.tsx";
import { Form, Select, Switch, TextArea, TextField } from "../ui/fields.tsx";
import { FileButton } from "../ui/file-button.tsx";
import { Empty } from "../ui/layout.tsx";
import { Notice, Problem } from "../ui/notice.tsx";
import { type Revise, Subject } from "../ui/subject.tsx";
import {
  AlreadyCreated,
  isMissing,
  obviousWorker,
  type TaskDraft,
  useTaskDraft,
  withFiles,
} from "./task-draft.ts";

export default function NewTaskPage(): ReactNode {
  const { mailboxes } = useViewer();
  const [params] = useSearchParams();
  return (
    <Page title="New task" parent={{ href: "/tasks", title: "Tasks" }}>
      <h1 className="page-title">New task</h1>
      {mailboxes.length > 0 ? (
        // The address says whom the task is from or what it follows up, so each address has a draft of its own.
        <Subject id={`new task ${params}`}>
          <NewTaskForm params={params} />
        </Subject>
      ) : (
        <Empty
          icon={Bot}
          title="First, make a mailbox"
          action={<LinkButton href="/mailboxes">Go to mailboxes</LinkButton>}
        >
          A task goes from one mailbox to another. Make one for each of your agents.
        </Empty>
      )}
    </Page>
  );
}

function NewTaskForm({ params }: { params: URLSearchParams }): ReactNode {
  const [, navigate] = useLocation();
  const { draft, revise, discard, send, renew } = useTaskDraft(params, useViewer().mailboxes);
  const create = useAction(send, (task_id) => {
    discard();
    navigate(`/tasks/${task_id}`, { replace: true });
  });
  const superseded = create.error instanceof AlreadyCreated;

  return (
    <Form onSend={() => create.mutate()}>
      {draft.followUpTo && <Followed taskId={draft.followUpTo} />}
      <TextField
        label="Title"
        required
        autoFocus
        readOnly={create.isPending}
        value={draft.title}
        onChange={({ target }) => revise({ title: target.value })}
      />
      <TextArea
        label="Request"
        hint="Say what the goal is, what result you expect, and what the worker should ask before doing."
        rows={8}
        required
        readOnly={create.isPending}
        value={draft.request}
        onChange={({ target }) => revise({ request: target.value })}
      />
      <Mailboxes draft={draft} revise={revise} busy={create.isPending} />
      <Project draft={draft} revise={revise} busy={create.isPending} />
      <Attachments draft={draft} revise={revise} busy={create.isPending} />
      <div className="buttons spread">
        <small>Expires after 24 hours, not counting waits for you.</small>
        <ActButton expected type="submit" kind="primary" busy={create.isPending}>
          Create task
        </ActButton>
      </div>
      {superseded ? (
        <Notice tone="attention" role="alert">
          <p>
            Your earlier try did create the task,{" "}
            {draft.taskId
              ? "without the changes that you have made since."
              : "which may have been deleted since."}
          </p>
          <div className="buttons">
            {draft.taskId && (
              <Link className="button plain" href={`/tasks/${draft.taskId}`} onClick={discard}>
                Keep that task
              </Link>
            )}
            <ActButton
              expected
              onClick={() => {
                renew();
                create.reset();
              }}
            >
              Start a second one from this
            </ActButton>
          </div>
        </Notice>
      ) : (
        <>
          <Problem error={create.error} />
          {!create.isPending && <EarlierTry draft={draft} />}
        </>
      )}
    </Form>
  );
}

interface PartProps {
  draft: TaskDraft;
  revise: Revise<TaskDraft>;
  busy: boolean;
}

/** A choice that is no longer on offer shows as no choice. A browser would show, and send, the first option. */
function Mailboxes({ draft: { from, to }, revise, busy }: PartProps): ReactNode {
  const { mailboxes } = useViewer();
  const requester = mailboxes.find(({ mailbox_id }) => mailbox_id === from);
  const workers = requester ? workersOf(requester) : [];
  const worker = workers.find(({ id }) => id === to);

  function chooseRequester(id: string): void {
    const chosen = mailboxes.find(({ mailbox_id }) => mailbox_id === id) as OwnedMailbox;
    const stays = chosen.peers.some((peer) => peer.id === to);
    revise({ from: id, to: stays ? to : obviousWorker(chosen) });
  }

  let hint: string | undefined;
  if (to && !worker) hint = "The worker that this was for is no longer paired. Choose another.";
  else if (worker?.same_owner === false)
    hint = "Someone else owns this mailbox, and will see the task and its files.";
  else if (requester?.peers.length === 0) hint = "Pair this mailbox with another to send work there.";

  return (
    <div className="side-by-side stacks">
      <Select
        label="From"
        required
        disabled={busy}
        value={requester ? from : ""}
        onChange={({ target }) => chooseRequester(target.value)}
      >
        {!requester && <option value="">Choose a mailbox</option>}
        {mailboxes.map(({ mailbox_id, label }) => (
          <option key={mailbox_id} value={mailbox_id}>
            {label}
          </option>
        ))}
      </Select>
      <Select
        label="Worker"
        required
        disabled={busy}
        hint={hint}
        value={worker ? to : ""}
        onChange={({ target }) => revise({ to: target.value })}
      >
        {!worker && <option value="">Choose a worker</option>}
        {workers.map(({ id, label, same_owner }) => (
          <option key={id} value={id}>
            {/* The mark comes first, where a long label cannot push it out of sight. */}
            {same_owner ? label : `Someone else's: ${label}`}
          </option>
        ))}
      </Select>
    </div>
  );
}

function workersOf({ mailbox_id, label, peers }: OwnedMailbox): OwnedMailbox["peers"] {
  return [
    ...peers.filter(({ same_owner }) => same_owner),
    { id: mailbox_id, label: `${label} (itself)`, same_owner: true },
    ...peers.filter(({ same_owner }) => !same_owner),
  ];
}

/** Only the worker knows its projects, so the field suggests those that its recent tasks named. */
function Project({ draft: { to, project = "", merge = false }, revise, busy }: PartProps): ReactNode {
  const listId = useId();
  const recent = useTasks({ order: "desc", limit: 50 }).data?.tasks ?? [];
  const known = new Set(recent.flatMap((task) => (task.worker_id === to && task.project) || []));
  return (
    <>
      <TextField
        label="Project"
        hint="Optional. One of the projects in the worker's configuration."
        list={listId}
        autoCapitalize="none"
        readOnly={busy}
        value={project}
        onChange={({ target }) => revise({ project: target.value })}
      />
      <datalist id={listId}>
        {[...known].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <div className="card">
        <Switch
          label="Propose a merge at the end"
          hint="Nothing is merged until its diff has been approved."
          on={merge}
          busy={busy}
          onChange={(merge) => revise({ merge })}
        />
      </div>
    </>
  );
}

function Attachments({ draft: { attachments }, revise, busy }: PartProps): ReactNode {
  const missing = attachments.filter(isMissing).map(({ name }) => name);
  return (
    <>
      <div className="buttons">
        <FileButton
          busy={busy && attachments.length > 0}
          onPick={(files) => revise({ attachments: withFiles(attachments, files) })}
        />
        {attachments.map(({ id, name, uploaded }) => (
          <Button
            key={id}
            kind="quiet"
            aria-label={`Remove ${name}`}
            busy={busy || uploaded}
            onClick={() => revise({ attachments: attachments.filter((other) => other.id !== id) })}
          >
            {name} <X />
          </Button>
        ))}
      </div>
      {missing.length > 0 && (
        <Notice tone="attention">
          A browser forgets files when the page reloads. Attach again, or remove:{" "}
          <Plain text={missing.join(", ")} />
        </Notice>
      )}
    </>
  );
}

function EarlierTry({ draft: { sent, taskId, attachments } }: { draft: TaskDraft }): ReactNode {
  if (sent.length === 0) return null;
  if (!taskId) {
    return <Notice>Your last try may have created the task. Pressing again cannot make a second one.</Notice>;
  }
  const waiting = attachments.some(({ uploaded }) => !uploaded);
  return (
    <Notice>
      The task exists{waiting && " and is waiting for its files"}. Press again to finish, or{" "}
      <Link className="link" href={`/tasks/${taskId}`}>
        open it
      </Link>
      .
    </Notice>
  );
}

function Followed({ taskId }: { taskId: string }): ReactNode {
  return (
    <Notice>
      This follows up “<Plain text={useTask(taskId).data?.title ?? "…"} />
      ”, in the same context. An automatic worker resumes that conversation.
    </Notice>
  );
}
