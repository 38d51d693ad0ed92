import { CheckCheck, Mail, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { TaskEvent } from "../../../src/contract/task.ts";

const stages = {
  stored: { icon: Mail, text: "Notification stored" },
  accepted: { icon: CheckCheck, text: "Webhook accepted" },
  failing: { icon: TriangleAlert, text: "Webhook failing" },
};

/** How far the news of one change has travelled, set apart because it says nothing about the work. */
export function Delivery({ notification: { stage, webhooks } }: Pick<TaskEvent, "notification">): ReactNode {
  if (stage === "none") return null;
  const { icon: Icon, text } = stages[stage];
  const error = webhooks.find((webhook) => webhook.stage === "failing")?.error;
  return (
    <small
      className={`delivery ${stage}`}
      title="Delivery only. It does not show that the agent has read it or acted."
    >
      <Icon />
      {error ? `${text}: ${error}` : text}
    </small>
  );
}
