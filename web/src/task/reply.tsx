import type { ComponentProps, ReactNode } from "react";
import type { Action } from "../../../src/contract/statuses.ts";
import type { TaskWithHistory } from "../../../src/contract/task.ts";
import { hasCode } from "../api/client.ts";
import { useViewer } from "../api/viewer.ts";
import { Plain } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { CopyButton } from "../ui/copy.tsx";
import { TextArea } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";
import { Subject, useDraft, useDraftedSubjects } from "../ui/subject.tsx";
import { closingEvent, isOpen, isQuestion } from "./prompt.ts";

/** What a press asks the server to record in the task's history. */
interface Attempt {
  action: Action;
  note: string;
}

interface ReplyDraft {
  text: string;
  /** The latest press. It is kept with the draft because its button may be gone by the time that it fails. */
  failed?: Attempt & { reason: string };
}

const blank: ReplyDraft = { text: "" };

interface Reply {
  text: string;
  /** Runs the request. The draft loses the text that was sent, or keeps the reason why it was not. */
  send(attempt: Attempt, request: () => Promise<unknown>): Promise<void>;
}

/** A person's reply to the enclosing subject: a decision, an answer, or a note on what they do to the task. */
export function useReply(): Reply {
  const { draft, revise } = useDraft(blank);
  return {
    text: draft.text,
    async send(attempt, request) {
      revise({ failed: undefined });
      try {
        await request();
        // The field stays open while the request is on its way, and what was typed meanwhile did not go with it.
        revise(({ text }) => ({ text: text === attempt.note ? "" : text }));
      } catch (cause) {
        const error = inOwnersWords(cause as Error);
        revise({ failed: { ...attempt, reason: error.message } });
        throw error;
      }
    },
  };
}

/** The server's advice about revisions is written for programs. */
function inOwnersWords(error: Error): Error {
  if (!hasCode(error, "task_revision_conflict") || error.details.field) return error;
  return new Error("The task changed before this arrived, so nothing was done. Look at it again first.");
}

export function ReplyField(props: ComponentProps<typeof TextArea>): ReactNode {
  const { draft, revise } = useDraft(blank);
  return <TextArea {...props} value={draft.text} onChange={({ target }) => revise({ text: target.value })} />;
}

/** Replies whose proposal, question or other subject has gone without them. */
export function UnsentReplies({ task }: { task: TaskWithHistory }): ReactNode {
  return useDraftedSubjects()
    .filter((id) => !isOpen(task, id))
    .map((id) => (
      <Subject key={id} id={id}>
        <UnsentReply task={task} subjectId={id} />
      </Subject>
    ));
}

function UnsentReply({ task, subjectId }: { task: TaskWithHistory; subjectId: string }): ReactNode {
  const { account } = useViewer();
  const { draft, discard } = useDraft(blank);
  const { text, failed } = draft;

  // A request can arrive and its answer be lost, so only the history can say what was sent.
  const closing = closingEvent(task, subjectId);
  const own = closing !== "unknown" && closing?.actor_id === account.account_id ? closing : undefined;
  const arrived = own?.action === failed?.action && (own?.note ?? "") === failed?.note;
  const reason = arrived || closing === "unknown" ? undefined : failed?.reason;
  const unsent = text === own?.note ? "" : text;
  if (!reason && !unsent) return null;

  const what = isQuestion(subjectId) ? "answer" : "note";
  return (
    <Notice tone={reason ? "bad" : "attention"} role="alert">
      {reason && <p>{reason}</p>}
      {unsent && (
        <p className="unsent">
          Your {what}{" "}
          {closing === "unknown" ? "may not have been sent. Look for it in the history" : "was not sent"}:{" "}
          <Plain text={unsent} />
        </p>
      )}
      <div className="buttons">
        <Button onClick={discard}>Dismiss</Button>
        {unsent && <CopyButton text={unsent} what={what} />}
      </div>
    </Notice>
  );
}
