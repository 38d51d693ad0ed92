import { Bot } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation, useSearchParams } from "wouter";
import { newId } from "../../../src/contract/ids.ts";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Page } from "../shell/page.tsx";
import { Button, LinkButton } from "../ui/button.tsx";
import { Form, Select, TextArea, TextField, type Values } from "../ui/fields.tsx";
import { Empty } from "../ui/layout.tsx";
import { Problem } from "../ui/notice.tsx";
import { useDraft } from "../ui/use-draft.ts";

export default function NewTaskPage(): ReactNode {
  const { mailboxes } = useViewer();
  return (
    <Page title="New task" parent={{ href: "/tasks", title: "Tasks" }}>
      <h1 className="page-title">New task</h1>
      {mailboxes.length > 0 ? (
        <NewTaskForm mailboxes={mailboxes} />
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

function NewTaskForm({ mailboxes }: { mailboxes: OwnedMailbox[] }): ReactNode {
  const [, navigate] = useLocation();
  const [params] = useSearchParams();
  const [title, setTitle] = useDraft("new-title");
  const [request, setRequest] = useDraft("new-request");
  const [from, setFrom] = useState(params.get("from"));
  // One key for the form, so that pressing again after a lost reply cannot make a second task.
  const [request_key] = useState(() => newId(Date.now()));
  const requester = (mailboxes.find(({ mailbox_id }) => mailbox_id === from) ??
    mailboxes.find(({ peers }) => peers.length > 0) ??
    mailboxes[0]) as OwnedMailbox;
  const { mailbox_id } = requester;

  const create = useAction(
    (values: Values) =>
      api.createTaskFrom({ mailbox_id, recipient_id: values("to"), title, request, request_key }),
    ({ task_id }) => {
      setTitle("");
      setRequest("");
      navigate(`/tasks/${task_id}`, { replace: true });
    },
  );

  return (
    <Form onSend={create.mutate}>
      <TextField
        label="Title"
        required
        autoFocus
        value={title}
        onChange={({ target }) => setTitle(target.value)}
      />
      <TextArea
        label="Request"
        hint="Say what the goal is, what result you expect, and what the worker should ask before doing."
        rows={8}
        required
        value={request}
        onChange={({ target }) => setRequest(target.value)}
      />
      <div className="side-by-side">
        <Select label="From" value={mailbox_id} onChange={({ target }) => setFrom(target.value)}>
          {mailboxes.map(({ mailbox_id, label }) => (
            <option key={mailbox_id} value={mailbox_id}>
              {label}
            </option>
          ))}
        </Select>
        <Select
          key={mailbox_id}
          label="Worker"
          name="to"
          hint={requester.peers.length === 0 && "Pair this mailbox with another to send work there."}
        >
          {requester.peers.map(({ id, label }) => (
            <option key={id} value={id}>
              {label}
            </option>
          ))}
          <option value={mailbox_id}>{requester.label} (itself)</option>
        </Select>
      </div>
      <Problem error={create.error} />
      <div className="buttons spread">
        <small>Expires after 24 hours. You can extend it.</small>
        <Button type="submit" kind="primary" busy={create.isPending}>
          Create task
        </Button>
      </div>
    </Form>
  );
}
