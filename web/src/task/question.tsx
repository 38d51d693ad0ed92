import { MessageCircleQuestionMark } from "lucide-react";
import type { ReactNode } from "react";
import type { Task } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Exact } from "../text/exact.tsx";
import { Plain } from "../text/plain.tsx";
import { ActButton } from "../ui/button.tsx";
import { Form } from "../ui/fields.tsx";
import { Notice, Problem } from "../ui/notice.tsx";
import { Panel } from "./panel.tsx";
import { ReplyField, useReply } from "./reply.tsx";

export function Question({ task }: { task: Task }): ReactNode {
  const { nameOf, decides } = useViewer();
  const { task_id, revision, question } = task;
  const options = question?.options ?? [];
  const { note: text, send } = useReply();
  const answer = useAction((note: string) =>
    send({ action: "answer", note }, () => api.answerTask({ task_id, revision, answer: note })),
  );
  const busy = answer.isPending;

  return (
    <Panel
      tone="attention"
      icon={MessageCircleQuestionMark}
      title={`${nameOf(task.worker_id)} has a question`}
    >
      <Exact text={question?.text || "It is waiting for input, but did not say what."} />
      {decides(task) ? (
        <Form onSend={() => answer.mutate(text)}>
          {options.length > 0 && (
            <div className="buttons options">
              {options.map((option, index) => (
                <ActButton key={index} busy={busy} onClick={() => answer.mutate(option)}>
                  <Plain text={option} />
                </ActButton>
              ))}
            </div>
          )}
          <ReplyField label={options.length > 0 ? "Or write your answer" : "Your answer"} required />
          <div className="buttons">
            <ActButton type="submit" kind="primary" busy={busy}>
              Send answer
            </ActButton>
            <small>An answer never approves anything.</small>
          </div>
          <Problem error={answer.error} />
        </Form>
      ) : (
        <Notice>{nameOf(task.requester_id)} or its owner can answer.</Notice>
      )}
    </Panel>
  );
}
