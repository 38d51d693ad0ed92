import { Bot, ChevronRight, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { createMailboxOnce } from "../api/mailboxes.ts";
import { useViewer } from "../api/viewer.ts";
import { Page } from "../shell/page.tsx";
import { Ask } from "../ui/dialog.tsx";
import { TextField } from "../ui/fields.tsx";
import { plural } from "../ui/format.ts";
import { Avatar, Empty, Section } from "../ui/layout.tsx";
import { Activity } from "./activity.tsx";
import { Costs } from "./costs.tsx";
import { Presence } from "./presence.tsx";
import { Usage } from "./usage.tsx";

export default function MailboxesPage(): ReactNode {
  const { mailboxes } = useViewer();
  return (
    <Page title="Mailboxes" actions={<NewMailbox />}>
      {mailboxes.length === 0 ? (
        <Empty icon={Bot} title="One mailbox for each agent">
          Choose New mailbox and name it for the agent's job, such as Planner or Reviewer. Or run{" "}
          <code>intray connect</code> beside the agent, and make one as you confirm its code.
        </Empty>
      ) : (
        <div className="sections">
          <Section title="Your agents" count={mailboxes.length}>
            <div className="card">
              {mailboxes.map((mailbox) => (
                <Link
                  key={mailbox.mailbox_id}
                  href={`/mailboxes/${mailbox.mailbox_id}`}
                  className="item"
                  data-row
                >
                  <Avatar name={mailbox.label} />
                  <div className="item-text">
                    <bdi>{mailbox.label}</bdi>
                    <small>
                      {plural(mailbox.peers.length, "peer")} ·{" "}
                      {plural(mailbox.credentials.length, "credential")}
                    </small>
                  </div>
                  <Presence mailbox={mailbox} />
                  <ChevronRight />
                </Link>
              ))}
            </div>
          </Section>
          <Activity />
          <Costs />
          <Usage />
        </div>
      )}
    </Page>
  );
}

function NewMailbox(): ReactNode {
  const { mailboxes } = useViewer();
  const [, navigate] = useLocation();
  return (
    <Ask
      button={{ kind: "primary", icon: Plus, children: "New mailbox" }}
      title="New mailbox"
      confirm="Create mailbox"
      run={(values) => createMailboxOnce(values("label"), mailboxes)}
      onDone={(mailbox_id) => navigate(`/mailboxes/${mailbox_id}`)}
    >
      <TextField
        label="Name"
        name="label"
        hint="The agent's job, such as Reviewer. Its peers see this."
        required
      />
    </Ask>
  );
}
