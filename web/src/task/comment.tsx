import type { ReactNode } from "react";
import type { Task } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { ActButton } from "../ui/button.tsx";
import { Form } from "../ui/fields.tsx";
import { Problem } from "../ui/notice.tsx";
import { ReplyField, useReply } from "./reply.tsx";

/** Lets the owner correct or add to a task that has not finished. */
export function Comment({ task: { task_id } }: { task: Task }): ReactNode {
  const { note, send } = useReply();
  const comment = useAction(() =>
    send({ action: "comment", note }, (request_key) =>
      api.commentOnTask({ task_id, text: note, request_key }),
    ),
  );
  const sent = comment.isSuccess && note === "";
  return (
    <Form onSend={() => comment.mutate()}>
      <ReplyField label="Comment" placeholder="Correct the task, or add to it" required />
      <div className="buttons spread">
        <small aria-live="polite">
          {sent ? "Sent. It is in the history below." : "A comment never approves or answers."}
        </small>
        <ActButton expected type="submit" busy={comment.isPending}>
          Send comment
        </ActButton>
      </div>
      <Problem error={comment.error} />
    </Form>
  );
}
