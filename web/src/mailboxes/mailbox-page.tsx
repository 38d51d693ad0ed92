import { ListTodo, Pencil, Plus } from "lucide-react";
import type { ReactNode } from "react";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { api } from "../api/client.ts";
import { useViewer } from "../api/viewer.ts";
import { NotFound, Page } from "../shell/page.tsx";
import { Exact } from "../text/exact.tsx";
import { LinkButton } from "../ui/button.tsx";
import { CopyButton } from "../ui/copy.tsx";
import { Ask } from "../ui/dialog.tsx";
import { TextField } from "../ui/fields.tsx";
import { Avatar } from "../ui/layout.tsx";
import { Notice } from "../ui/notice.tsx";
import { Time } from "../ui/time.tsx";
import { AgentCard } from "./card.tsx";
import { Credentials } from "./credentials.tsx";
import { Peers } from "./peers.tsx";
import { Permissions } from "./permissions.tsx";
import { Presence } from "./presence.tsx";
import { Webhooks } from "./webhooks.tsx";

export default function MailboxPage({ mailboxId }: { mailboxId: string }): ReactNode {
  const mailbox = useViewer().mailboxes.find(({ mailbox_id }) => mailbox_id === mailboxId);
  if (!mailbox) return <NotFound what="mailbox" />;
  return (
    <Page
      title={mailbox.label}
      parent={{ href: "/mailboxes", title: "Mailboxes" }}
      actions={
        <LinkButton icon={Plus} href={`/tasks/new?from=${mailboxId}`}>
          Create task
        </LinkButton>
      }
    >
      <div className="sections">
        <Heading mailbox={mailbox} />
        {mailbox.pause && (
          <Notice tone="attention" role="status">
            <p>
              This worker is paused, and keeps its tasks. It tries again <Time at={mailbox.pause.until} />.
            </p>
            <Exact text={mailbox.pause.reason} />
          </Notice>
        )}
        <Credentials mailbox={mailbox} />
        <Peers mailbox={mailbox} />
        <Permissions mailbox={mailbox} />
        <Webhooks mailboxId={mailboxId} />
        <AgentCard mailboxId={mailboxId} />
      </div>
    </Page>
  );
}

function Heading({ mailbox }: { mailbox: OwnedMailbox }): ReactNode {
  const { mailbox_id, label } = mailbox;
  return (
    <header className="mailbox-heading">
      <Avatar name={label} />
      <div className="item-text">
        <div className="inline">
          <h1 className="page-title">{label}</h1>
          <Ask
            button={{ kind: "quiet", icon: Pencil, "aria-label": "Rename" }}
            title="Rename this mailbox"
            confirm="Rename"
            run={(values) => api.updateMailbox({ mailbox_id, label: values("label") })}
          >
            <TextField label="Name" name="label" defaultValue={label} required />
          </Ask>
        </div>
        <div className="inline">
          <Presence mailbox={mailbox} />
          <span className="id">{mailbox_id}</span>
          <CopyButton text={mailbox_id} what="mailbox id" />
        </div>
      </div>
      <LinkButton icon={ListTodo} href={`/tasks?mailbox=${mailbox_id}`}>
        Open tasks and approvals
      </LinkButton>
    </header>
  );
}
