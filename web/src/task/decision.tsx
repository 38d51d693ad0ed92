import { Check, Fingerprint, ShieldAlert, ShieldCheck, ShieldMinus, ShieldX, X } from "lucide-react";
import type { ReactNode } from "react";
import { limits } from "../../../src/contract/limits.ts";
import type { Approval, Task } from "../../../src/contract/task.ts";
import { PasskeyOrigin } from "../access/passkey-origin.tsx";
import { api } from "../api/client.ts";
import { prove, usePasskeys } from "../api/passkeys.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { isWritten } from "../diff/line-comments.ts";
import { Exact } from "../text/exact.tsx";
import { HiddenCharacters } from "../text/hidden-characters.tsx";
import { countHidden, Plain } from "../text/plain.tsx";
import { ActButton } from "../ui/button.tsx";
import { formatBytes, plural } from "../ui/format.ts";
import { Notice, Problem } from "../ui/notice.tsx";
import { Time } from "../ui/time.tsx";
import { Panel } from "./panel.tsx";
import { Diff, useProposedDiff, withoutDiff } from "./proposed-diff.tsx";
import { ReplyField, useLineComments, useReply } from "./reply.tsx";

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
      <Proposal text={approval.summary} />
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
  const { note, send } = useReply();
  const commented = useLineComments().comments.filter(isWritten).length;
  const excess = new Blob([note]).size - limits.noteBytes;
  const diff = useProposedDiff(task, approval);
  const decide = useAction((action: "approve" | "decline") =>
    send({ action, note }, async () => {
      const decision = action === "approve" ? "approved" : "declined";
      const verdict = { task_id: task.task_id, approval_id: approval.id, decision, note } as const;
      const assertion = passkeys?.required ? await prove({ action: "decide", ...verdict }) : undefined;
      await api.decideApproval({ ...verdict, assertion });
    }),
  );
  const busy = decide.isPending || excess > 0;

  return (
    <Panel tone="attention" icon={ShieldAlert} title={`${nameOf(task.worker_id)} asks for approval`}>
      <Proposal text={withoutDiff(approval.summary, diff)} />
      {diff && <Diff diff={diff} canComment={decides(task)} />}
      <Scope task={task} />
      {decides(task) ? (
        <>
          <ReplyField label="Decision note" placeholder="Optional. The worker reads it with your decision." />
          {commented > 0 && (
            <Notice>
              <strong>Decline</strong> sends your {plural(commented, "line comment")} with this note. To
              approve instead, remove {commented === 1 ? "it" : "them"} first.
            </Notice>
          )}
          {excess > 0 && (
            <Notice tone="bad">
              A note may be at most {formatBytes(limits.noteBytes)}, with its line comments. Shorten it by{" "}
              {plural(excess, "byte")}.
            </Notice>
          )}
          {/* The buttons move when the diff arrives, so they start their pause again. */}
          <div key={diff?.status} className="buttons decision-buttons">
            <ActButton
              kind="primary"
              icon={passkeys?.required ? Fingerprint : Check}
              busy={busy || commented > 0 || (diff !== undefined && !diff.data)}
              onClick={() => decide.mutate("approve")}
            >
              Approve this request
            </ActButton>
            <ActButton icon={X} busy={busy} onClick={() => decide.mutate("decline")}>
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

function Proposal({ text }: { text: string }): ReactNode {
  return (
    <>
      <blockquote className="proposal" aria-label="Proposal">
        <Exact text={text} />
      </blockquote>
      <HiddenCharacters what="proposal" count={countHidden(text)} />
    </>
  );
}
