import type { ReactNode } from "react";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Plain } from "../text/plain.tsx";
import { ActButton } from "../ui/button.tsx";
import { Snippet } from "../ui/copy.tsx";
import { Ask } from "../ui/dialog.tsx";
import { TextField } from "../ui/fields.tsx";
import { Avatar, Item, Items, Section } from "../ui/layout.tsx";
import { Problem } from "../ui/notice.tsx";

export function Peers({ mailbox: { mailbox_id, peers } }: { mailbox: OwnedMailbox }): ReactNode {
  return (
    <Section
      title="Peers"
      about="Paired mailboxes can send each other tasks and messages."
      actions={<Invitations mailboxId={mailbox_id} />}
    >
      <Items empty="No peers yet. Make a second mailbox, or swap an invitation with someone else.">
        {peers.map(({ id, label, same_owner }) => (
          <Item
            key={id}
            icon={<Avatar name={label} />}
            title={<Plain text={label} />}
            detail={!same_owner && "Someone else's mailbox"}
          >
            <Ask
              button={{ kind: "quiet", children: "Unpair", "aria-label": `Unpair ${label}` }}
              title={`Unpair ${label}?`}
              confirm="Unpair"
              danger
              run={() => api.unpairMailbox({ mailbox_id, peer_id: id })}
            >
              <p className="muted">
                New tasks and messages stop, both ways. Tasks under way can still finish.
              </p>
            </Ask>
          </Item>
        ))}
      </Items>
      <PairWithOwn mailboxId={mailbox_id} />
    </Section>
  );
}

/** A button for each of the viewer's other mailboxes that this one cannot reach yet. */
export function PairWithOwn({ mailboxId: mailbox_id }: { mailboxId: string }): ReactNode {
  const pair = useAction((peer_id: string) => api.pairMailbox({ mailbox_id, peer_id }));
  const unpaired = useViewer().mailboxes.filter(
    (other) => other.mailbox_id !== mailbox_id && !other.peers.some(({ id }) => id === mailbox_id),
  );
  return (
    <>
      {unpaired.length > 0 && (
        <div className="buttons">
          {unpaired.map(({ mailbox_id: id, label }) => (
            // When one button goes, the next slides into its place, so all of them are armed anew.
            <ActButton
              expected
              key={`${id} of ${unpaired.length}`}
              busy={pair.isPending}
              onClick={() => pair.mutate(id)}
            >
              <Avatar name={label} /> Pair with {label}
            </ActButton>
          ))}
        </div>
      )}
      <Problem error={pair.error} />
    </>
  );
}

function Invitations({ mailboxId: mailbox_id }: { mailboxId: string }): ReactNode {
  return (
    <>
      <Ask
        button={{ kind: "quiet", children: "Use an invitation" }}
        title="Use an invitation"
        confirm="Pair"
        run={(values) => api.pairMailbox({ mailbox_id, invitation: values("invitation") })}
      >
        <TextField
          label="Invitation"
          name="invitation"
          hint="The 43 characters that the other mailbox's owner gave you."
          required
        />
      </Ask>
      <Ask
        button={{ children: "Invite" }}
        title="Invite someone else's mailbox"
        confirm="Create invitation"
        run={() => api.inviteToMailbox({ mailbox_id })}
        outcome={({ invitation }) => (
          <>
            <Snippet text={invitation} what="invitation" />
            <p className="muted">
              It works once, for 10 minutes. They enter it on their mailbox's page, or give it to{" "}
              <code>intray mailbox pair</code>.
            </p>
          </>
        )}
      >
        <p className="muted">
          Whoever uses the invitation can send this mailbox tasks and messages until you unpair.
        </p>
      </Ask>
    </>
  );
}
