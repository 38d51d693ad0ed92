import { type ComponentProps, type ReactNode, useCallback } from "react";
import { newId } from "../../../src/contract/ids.ts";
import type { Action } from "../../../src/contract/statuses.ts";
import type { TaskWithHistory } from "../../../src/contract/task.ts";
import { hasCode } from "../api/client.ts";
import { useViewer } from "../api/viewer.ts";
import { isAt, type LineComment, withLineComments } from "../diff/line-comments.ts";
import { Plain } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { CopyButton } from "../ui/copy.tsx";
import { TextArea } from "../ui/fields.tsx";
import { Notice } from "../ui/notice.tsx";
import { Subject, useDraft, useDraftedSubjects } from "../ui/subject.tsx";
import { closingEvent, isOpen, replyName } from "./prompt.ts";

/** What a press asks the server to record in the task's history. */
interface Attempt {
  action: Action;
  note: string;
}

interface ReplyDraft {
  text: string;
  lineComments?: LineComment[];
  /** The request key of the text as it stands, so that sending it again after a lost reply does not repeat it. */
  key?: string;
  /** The latest press. It is kept with the draft because its button may be gone by the time that it fails. */
  failed?: Attempt & { reason: string };
}

const blank: ReplyDraft = { text: "" };

function noteOf({ text, lineComments = [] }: ReplyDraft): string {
  return withLineComments(text, lineComments);
}

interface Reply {
  /** All that the person has written: their text, and any comments on lines of a diff. */
  note: string;
  /** Runs the request. The draft loses the text that was sent, or keeps the reason why it was not. */
  send(attempt: Attempt, request: (key: string) => Promise<unknown>): Promise<void>;
}

/** A person's reply to the enclosing subject: a decision, an answer, a comment, or a note on what they do to the task. */
export function useReply(): Reply {
  const { draft, revise } = useDraft(blank);
  return {
    note: noteOf(draft),
    async send(attempt, request) {
      const { key = newId(Date.now()) } = draft;
      revise({ key, failed: undefined });
      try {
        await request(key);
        // The field stays open while the request is on its way, and what was typed meanwhile did not go with it.
        revise((stored) =>
          noteOf(stored) === attempt.note ? { text: "", lineComments: undefined, key: undefined } : {},
        );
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
  return (
    <TextArea
      {...props}
      value={draft.text}
      onChange={({ target }) => revise({ text: target.value, key: undefined })}
    />
  );
}

interface LineComments {
  comments: LineComment[];
  /** Begins a comment, unless its line has one. This function stays the same from one render to the next. */
  add(comment: LineComment): void;
  write(at: LineComment["at"], text: string): void;
  remove(at: LineComment["at"]): void;
}

/** The part of the reply that is written on the lines of a proposal's diff. */
export function useLineComments(): LineComments {
  const { draft, revise } = useDraft(blank);
  const change = useCallback(
    (how: (all: LineComment[]) => LineComment[]) =>
      revise(({ lineComments = [] }) => ({ lineComments: how(lineComments) })),
    [revise],
  );
  return {
    comments: draft.lineComments ?? [],
    add: useCallback(
      (added) => change((all) => (all.some((one) => isAt(one, added.at)) ? all : [...all, added])),
      [change],
    ),
    write: (at, text) => change((all) => all.map((one) => (isAt(one, at) ? { ...one, text } : one))),
    remove: (at) => change((all) => all.filter((one) => !isAt(one, at))),
  };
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
  const { failed } = draft;
  const text = noteOf(draft);

  // A request can arrive and its answer be lost, so only the history can say what was sent.
  const closing = closingEvent(task, subjectId);
  const own = closing !== "unknown" && closing?.actor_id === account.account_id ? closing : undefined;
  const arrived = own?.action === failed?.action && (own?.note ?? "") === failed?.note;
  const reason = arrived || closing === "unknown" ? undefined : failed?.reason;
  const unsent = text === own?.note ? "" : text;
  if (!reason && !unsent) return null;

  const what = replyName(subjectId);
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
