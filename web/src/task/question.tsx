import { MessageCircleQuestionMark } from "lucide-react";
import type { ReactNode } from "react";
import type { Task } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Exact } from "../text/exact.tsx";
import { Plain } from "../text/plain.tsx";
import { Button } from "../ui/button.tsx";
import { Form, TextArea } from "../ui/fields.tsx";
import { Notice, Problem } from "../ui/notice.tsx";
import { useDraft } from "../ui/use-draft.ts";
import { Panel } from "./panel.tsx";
import { useArmed } from "./use-armed.ts";

export function Question({ task }: { task: Task }): ReactNode {
  const { nameOf, decides } = useViewer();
  const { task_id, revision, question } = task;
  const options = question?.options ?? [];
  const [draft, setDraft] = useDraft(`answer:${task_id}`);
  const armed = useArmed(revision);
  const answer = useAction(async (answer: string) => {
    await api.answerTask({ task_id, revision, answer });
    setDraft("");
  });
  const busy = !armed || answer.isPending;

  return (
    <Panel
      tone="attention"
      icon={MessageCircleQuestionMark}
      title={`${nameOf(task.worker_id)} has a question`}
    >
      <Exact text={question?.text || "It is waiting for input, but did not say what."} />
      {decides(task) ? (
        <Form onSend={() => answer.mutate(draft)}>
          {options.length > 0 && (
            <div className="buttons options">
              {options.map((option, index) => (
                <Button key={index} busy={busy} onClick={() => answer.mutate(option)}>
                  <Plain text={option} />
                </Button>
              ))}
            </div>
          )}
          <TextArea
            label={options.length > 0 ? "Or write your answer" : "Your answer"}
            required
            value={draft}
            onChange={({ target }) => setDraft(target.value)}
          />
          <div className="buttons">
            <Button type="submit" kind="primary" busy={busy}>
              Send answer
            </Button>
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
