import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { createMailboxOnce } from "../api/mailboxes.ts";
import { useViewer } from "../api/viewer.ts";
import { TextField, type Values } from "../ui/fields.tsx";
import { Avatar } from "../ui/layout.tsx";

const fresh = "new";

/** Gives the function that finds the mailbox that a form with a `MailboxPicker` names, and makes it if it is new. */
export function usePickedMailbox(): (values: Values) => Promise<string> {
  const [known] = useState(useViewer().mailboxes);
  return async (values) =>
    values("mailbox") === fresh ? createMailboxOnce(values("label"), known) : values("mailbox");
}

/** Nothing is chosen beforehand, so that access is never given to a mailbox by default. */
export function MailboxPicker(): ReactNode {
  const { mailboxes } = useViewer();
  const [picked, setPicked] = useState(mailboxes.length === 0 ? fresh : undefined);

  function option(value: string, icon: ReactNode, label: string): ReactNode {
    return (
      <label key={value} className="item">
        {icon}
        <bdi className="item-text">{label}</bdi>
        <input
          type="radio"
          name="mailbox"
          required
          value={value}
          checked={picked === value}
          onChange={() => setPicked(value)}
        />
      </label>
    );
  }

  return (
    <>
      <fieldset className="picker">
        <legend>The one mailbox that it may use</legend>
        <div className="card">
          {mailboxes.map(({ mailbox_id, label }) => option(mailbox_id, <Avatar name={label} />, label))}
          {option(fresh, <Plus />, "A new mailbox")}
        </div>
      </fieldset>
      {picked === fresh && <TextField label="Name" name="label" placeholder="Reviewer" required />}
      <small>
        It can read and send that mailbox's tasks and messages until you revoke it. It can never approve
        anything.
      </small>
    </>
  );
}
