import { Check, Fingerprint, ShieldAlert, ShieldCheck, ShieldMinus, ShieldX, X } from "lucide-react";
import type { ReactNode } from "react";
import type { Approval, Task } from "../../../src/contract/task.ts";
import { PasskeyOrigin } from "../access/passkey-origin.tsx";
import { api } from "../api/client.ts";
import { prove, usePasskeys } from "../api/passkeys.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Exact } from "../text/exact.tsx";
import { countHidden, Plain } from "../text/plain.tsx";
import { ActButton } from "../ui/button.tsx";
import { plural } from "../ui/format.ts";
import { Notice, Problem } from "../ui/notice.tsx";
import { Time } from "../ui/time.tsx";
import { Panel } from "./panel.tsx";
import { Diff, useProposedDiff } from "./proposed-diff.tsx";
import { ReplyField, useReply } from "./reply.tsx";

const outcomes = {
  approved: { title: "Approved", tone: "good", icon: ShieldCheck },
  declined: { title: "Declined", tone: "bad", icon: ShieldX },
  withdrawn: { title: "Proposal withdrawn", tone: "neutral", icon: ShieldMinus },
} as const;

/** The server's own record of a proposal that is no longer open. */
export function Decided({ approval, children }: { approval: Approval; children: ReactNode }): ReactNode {
  if (approval.status === "pending") return null;
  return (
    <Panel {...outcomes[approval.status]} aside={approval.decided_at && <Time at={approval.decided_at} />}>
      <Proposal approval={approval} />
      {approval.note && (
        <p className="decision-note">
          <small>Decision note</small>
          <Plain text={approval.note} />
        </p>
      )}
      {children}
    </Panel>
  );
}

/** The server's own record of a pending proposal, and the buttons that decide it. */
export function Decision({ task, approval }: { task: Task; approval: Approval }): ReactNode {
  const { nameOf, decides } = useViewer();
  const { data: passkeys } = usePasskeys();
  const { text: note, send } = useReply();
  const diff = useProposedDiff(task, approval);
  const decide = useAction((action: "approve" | "decline") =>
    send({ action, note }, async () => {
      const decision = action === "approve" ? "approved" : "declined";
      const verdict = { task_id: task.task_id, approval_id: approval.id, decision, note } as const;
      const assertion = passkeys?.required ? await prove({ action: "decide", ...verdict }) : undefined;
      await api.decideApproval({ ...verdict, assertion });
    }),
  );

  return (
    <Panel tone="attention" icon={ShieldAlert} title={`${nameOf(task.worker_id)} asks for approval`}>
      <Proposal approval={approval} />
      {diff && <Diff diff={diff} approval={approval} />}
      <Scope task={task} />
      {decides(task) ? (
        <>
          <ReplyField label="Decision note" placeholder="Optional. The worker reads it with your decision." />
          <div className="buttons decision-buttons">
            <ActButton
              kind="primary"
              icon={passkeys?.required ? Fingerprint : Check}
              busy={decide.isPending || (diff !== undefined && !diff.data)}
              onClick={() => decide.mutate("approve")}
            >
              Approve this request
            </ActButton>
            <ActButton icon={X} busy={decide.isPending} onClick={() => decide.mutate("decline")}>
              Decline
            </ActButton>
          </div>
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
