import { Bot, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation, useSearchParams } from "wouter";
import { newId } from "../../../src/contract/ids.ts";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { api } from "../api/client.ts";
import { checkSizes, uploadFile } from "../api/files.ts";
import { useTask } from "../api/queries.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Page } from "../shell/page.tsx";
import { Plain } from "../text/plain.tsx";
import { Button, LinkButton } from "../ui/button.tsx";
import { Form, Select, TextArea, TextField, type Values } from "../ui/fields.tsx";
import { FileButton } from "../ui/file-button.tsx";
import { Empty } from "../ui/layout.tsx";
import { Notice, Problem } from "../ui/notice.tsx";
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
  const [files, setFiles] = useState<File[]>([]);
  const [createdId, setCreatedId] = useState<string>();
  const followed = params.get("follow_up_to") ?? undefined;
  // One key for the form, so that pressing again after a lost reply cannot make a second task.
  const [request_key] = useState(() => newId(Date.now()));
  const requester = (mailboxes.find(({ mailbox_id }) => mailbox_id === from) ??
    mailboxes.find(({ peers }) => peers.length > 0) ??
    mailboxes[0]) as OwnedMailbox;
  const { mailbox_id } = requester;

  const create = useAction(
    async (values: Values) => {
      checkSizes(files);
      const draft = { title, request, follow_up_to: followed, awaits_files: files.length };
      const { task_id } = await api.createTaskFrom({
        mailbox_id,
        recipient_id: values("to"),
        request_key,
        ...draft,
      });
      setCreatedId(task_id);
      for (const [index, file] of files.entries())
        await uploadFile(file, { task_id, request_key: `${request_key}-${index}` });
      return task_id;
    },
    (task_id) => {
      setTitle("");
      setRequest("");
      navigate(`/tasks/${task_id}`, { replace: true });
    },
  );

  return (
    <Form onSend={create.mutate}>
      {followed && <Followed taskId={followed} />}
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
          defaultValue={params.get("to") ?? undefined}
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
      <div className="buttons">
        <FileButton
          busy={create.isPending && files.length > 0}
          onPick={(picked) => setFiles([...files, ...picked])}
        />
        {files.map((file, index) => (
          <Button
            key={index}
            kind="quiet"
            aria-label={`Remove ${file.name}`}
            onClick={() => setFiles(files.toSpliced(index, 1))}
          >
            {file.name} <X />
          </Button>
        ))}
      </div>
      <Problem error={create.error} />
      {create.error && createdId && (
        <Notice>
          The task exists and is waiting for its files. Try again, or{" "}
          <Link className="link" href={`/tasks/${createdId}`}>
            open it
          </Link>{" "}
          to attach others or cancel.
        </Notice>
      )}
      <div className="buttons spread">
        <small>Expires after 24 hours. You can extend it.</small>
        <Button type="submit" kind="primary" busy={create.isPending}>
          Create task
        </Button>
      </div>
    </Form>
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
