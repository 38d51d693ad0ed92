import type { ReactNode } from "react";
import type { OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import { type Permission, permissions } from "../../../src/contract/statuses.ts";
import { api } from "../api/client.ts";
import { currentMailbox } from "../api/mailboxes.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Switch } from "../ui/fields.tsx";
import { Section } from "../ui/layout.tsx";
import { Notice, Problem } from "../ui/notice.tsx";

const meanings: Record<Permission, { label: string; hint: string }> = {
  task_manage: {
    label: "Manage its own queue",
    hint: "Create, edit and delete tasks on this mailbox's queue.",
  },
  task_orchestrate: {
    label: "Orchestrate your other mailboxes",
    hint: "With the one above, do the same on the queue of any mailbox of yours, paired or not.",
  },
};

export function Permissions({
  mailbox: { mailbox_id, permissions: granted },
}: {
  mailbox: OwnedMailbox;
}): ReactNode {
  const { account } = useViewer();
  const grant = useAction(async ({ permission, on }: { permission: Permission; on: boolean }) => {
    const others =
      (await currentMailbox(mailbox_id))?.permissions.filter((other) => other !== permission) ?? [];
    return api.updateMailbox({ mailbox_id, permissions: on ? [...others, permission] : others });
  });
  const isOn = (permission: Permission): boolean =>
    grant.isPending && grant.variables.permission === permission
      ? grant.variables.on
      : granted.includes(permission);

  return (
    <Section
      title="Permissions"
      about="Sending and working on tasks needs none of these. A change applies within a second."
    >
      <div className="card">
        {permissions.map((permission) => (
          <Switch
            key={permission}
            label={meanings[permission].label}
            hint={
              <>
                {meanings[permission].hint} <code>{permission}</code>
              </>
            }
            on={isOn(permission)}
            busy={grant.isPending}
            onChange={(on) => grant.mutate({ permission, on })}
          />
        ))}
      </div>
      {!account.limits.queues && (
        <Notice>
          Queues are not part of the {account.plan} plan. This server's operator can change your plan.
        </Notice>
      )}
      <Problem error={grant.error} />
    </Section>
  );
}
