import { Check, Fingerprint, ShieldAlert, ShieldCheck, ShieldMinus, ShieldX, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Approval, Task } from "../../../src/contract/task.ts";
import { PasskeyOrigin } from "../access/passkey-origin.tsx";
import { api } from "../api/client.ts";
import { prove, usePasskeys } from "../api/passkeys.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Exact } from "../text/exact.tsx";
import { countHidden, Plain } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { TextArea } from "../ui/fields.tsx";
import { plural } from "../ui/format.ts";
import { Notice, Problem } from "../ui/notice.tsx";
import { Time } from "../ui/time.tsx";
import { useDraft } from "../ui/use-draft.ts";
import { Panel } from "./panel.tsx";
import { useArmed } from "./use-armed.ts";

const outcomes = {
  approved: { title: "Approved", tone: "good", icon: ShieldCheck },
  declined: { title: "Declined", tone: "bad", icon: ShieldX },
  withdrawn: { title: "Proposal withdrawn", tone: "neutral", icon: ShieldMinus },
} as const;

/** The server's own record of the latest proposal, and the buttons that decide it. */
export function Decision({ task }: { task: Task }): ReactNode {
  const { nameOf, decides } = useViewer();
  const { task_id, approval } = task;
  const pendingId = approval?.status === "pending" ? approval.id : undefined;
  const [note, setNote] = useDraft(`decision:${task_id}`);
  const { data: passkeys } = usePasskeys();

  // The proposal that this person began to read and has not decided. Another in its place must be acknowledged.
  const [readingId, setReadingId] = useState(pendingId);
  const [decidedId, setDecidedId] = useState<string>();
  if (pendingId && pendingId !== readingId && readingId === decidedId) setReadingId(pendingId);
  const replaced = pendingId !== readingId;
  const armed = useArmed(replaced ? undefined : pendingId);

  const decide = useAction(async (decision: "approved" | "declined") => {
    const verdict = { task_id, approval_id: pendingId as string, decision, note };
    const assertion = passkeys?.required ? await prove({ action: "decide", ...verdict }) : undefined;
    await api.decideApproval({ ...verdict, assertion });
    setDecidedId(pendingId);
    setNote("");
  });

  if (!approval) return null;
  if (approval.status !== "pending") {
    return (
      <Panel {...outcomes[approval.status]} aside={approval.decided_at && <Time at={approval.decided_at} />}>
        <Proposal approval={approval} />
        {approval.note && (
          <p className="decision-note">
            <small>Decision note</small>
            <Plain text={approval.note} />
          </p>
        )}
        <Problem error={decide.error} />
        {note && (
          <Notice>
            Your note was not sent: <Plain text={note} />
          </Notice>
        )}
      </Panel>
    );
  }

  const busy = !armed || decide.isPending;
  return (
    <Panel tone="attention" icon={ShieldAlert} title={`${nameOf(task.worker_id)} asks for approval`}>
      {replaced && (
        <Notice tone="attention" role="alert">
          <p>The proposal changed while this page was open. Read the new one before you decide.</p>
          <Button
            onClick={() => {
              setReadingId(pendingId);
              decide.reset();
            }}
          >
            Review the new proposal
          </Button>
        </Notice>
      )}
      <Proposal approval={approval} />
      <Scope task={task} />
      {decides(task) ? (
        <>
          <TextArea
            label="Decision note"
            placeholder="Optional. The worker reads it with your decision."
            value={note}
            onChange={({ target }) => setNote(target.value)}
          />
          <div className="buttons decision-buttons">
            <Button
              kind="primary"
              icon={passkeys?.required ? Fingerprint : Check}
              busy={busy}
              onClick={() => decide.mutate("approved")}
            >
              Approve this request
            </Button>
            <Button icon={X} busy={busy} onClick={() => decide.mutate("declined")}>
              Decline
            </Button>
          </div>
          {replaced && <small>These work once you have chosen “Review the new proposal”, above.</small>}
          {passkeys?.required && <PasskeyOrigin origin={passkeys.origin} />}
          <Problem error={decide.error} />
        </>
      ) : (
        <Notice>Only the person who owns {nameOf(task.requester_id)} can decide.</Notice>
      )}
    </Panel>
  );
}

/** What a decision reaches besides the proposal's words. */
function Scope({ task: { begun_by, approval } }: { task: Task }): ReactNode {
  const files = approval?.file_ids?.length;
  return (
    <>
      {begun_by && (
        <Notice>
          This is a subtask of work that <Plain text={begun_by.label} /> began. Your decision counts for this
          task alone.
        </Notice>
      )}
      {files ? <small>It covers the request and the {plural(files, "file")} below.</small> : null}
    </>
  );
}

function Proposal({ approval }: { approval: Approval }): ReactNode {
  const hidden = countHidden(approval.summary);
  return (
    <>
      <blockquote className="proposal" aria-label="Proposal">
        <Exact text={approval.summary} />
      </blockquote>
      {hidden > 0 && (
        <Notice tone="attention">
          This proposal holds {plural(hidden, "invisible or direction-changing character")}, shown by code.
          Such characters can make text read differently from what it does.
        </Notice>
      )}
    </>
  );
}
