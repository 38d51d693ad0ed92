import { DatabaseBackup } from "lucide-react";
import type { ReactNode } from "react";
import type { Hold } from "../../../src/contract/operations/owner.ts";
import { api } from "../api/client.ts";
import { CredentialItem } from "../mailboxes/credentials.tsx";
import { Panel } from "../task/panel.tsx";
import { LinkButton } from "../ui/button.tsx";
import { Ask } from "../ui/dialog.tsx";
import { plural } from "../ui/format.ts";
import { Items } from "../ui/layout.tsx";
import { Time } from "../ui/time.tsx";

/** The one step after a restore: check the held tasks and the credentials that work, then release. */
export default function HoldReview({ hold: { restored_at, tasks, credentials } }: { hold: Hold }): ReactNode {
  const release = tasks > 0 ? `Release ${plural(tasks, "task")}` : "Finish the review";
  return (
    <Panel
      tone="attention"
      icon={DatabaseBackup}
      title="Restored from a backup"
      aside={restored_at && <Time at={restored_at} />}
    >
      {tasks > 0 ? (
        <>
          <p>
            Work that was unfinished in the backup may have been done since, so it is held:{" "}
            <strong>{plural(tasks, "task")}</strong>. Cancel any that should not run again.
          </p>
          <div className="buttons">
            <LinkButton href="/tasks?status=open&role=requester">See unfinished tasks</LinkButton>
          </div>
        </>
      ) : (
        <p>None of your tasks is held.</p>
      )}
      <p>These credentials work now, even if you revoked them after the backup was made.</p>
      <Items empty="No credential works.">
        {credentials.map((credential) => (
          <CredentialItem
            key={credential.credential_id}
            mailboxId={credential.mailbox_id}
            credential={{ ...credential, name: `${credential.name} of ${credential.label}` }}
          />
        ))}
      </Items>
      <div className="buttons">
        <Ask
          button={{ kind: "primary", children: release }}
          title={`${release}?`}
          confirm={tasks > 0 ? "Release" : "Finish"}
          run={() => api.releaseHold()}
        >
          <p className="muted">
            {tasks > 0 &&
              "Workers can take them up at once, and will repeat any that were done after the backup. "}
            {plural(credentials.length, "credential")} will go on working.
          </p>
        </Ask>
      </div>
    </Panel>
  );
}
