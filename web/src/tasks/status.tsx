import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleStop,
  CircleX,
  type LucideIcon,
  MessageCircleQuestionMark,
  ShieldAlert,
  TimerOff,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";
import { type Status, statusTable } from "../../../src/contract/statuses.ts";
import type { TaskSummary } from "../../../src/contract/task.ts";
import { useViewer } from "../api/viewer.ts";

type Tone = "neutral" | "active" | "attention" | "good" | "bad";

const looks: Record<Status, { tone: Tone; icon?: LucideIcon }> = {
  blocked: { tone: "neutral", icon: CirclePause },
  submitted: { tone: "neutral", icon: CircleDashed },
  working: { tone: "active" },
  awaiting_approval: { tone: "attention", icon: ShieldAlert },
  awaiting_input: { tone: "attention", icon: MessageCircleQuestionMark },
  interrupted: { tone: "bad", icon: TriangleAlert },
  cancel_requested: { tone: "neutral", icon: CircleStop },
  completed: { tone: "good", icon: CircleCheck },
  failed: { tone: "bad", icon: CircleX },
  rejected: { tone: "neutral", icon: Ban },
  cancelled: { tone: "neutral", icon: CircleMinus },
  expired: { tone: "neutral", icon: TimerOff },
};

export function StatusIcon({ status, progress = 0 }: { status: Status; progress?: number }): ReactNode {
  const { tone, icon: Icon } = looks[status];
  const className = `status-icon tone-${tone}`;
  if (Icon) return <Icon className={className} />;
  return (
    <svg
      className={`lucide ${className}`}
      viewBox="0 0 24 24"
      fill="none"
      stroke="currentColor"
      aria-hidden="true"
    >
      <circle cx="12" cy="12" r="10" strokeWidth="2" />
      <circle
        cx="12"
        cy="12"
        r="3.25"
        strokeWidth="6.5"
        pathLength={100}
        strokeDasharray={`${Math.max(progress, 12)} 100`}
        transform="rotate(-90 12 12)"
      />
    </svg>
  );
}

export function StatusLabel({
  task,
}: {
  task: Pick<TaskSummary, "status" | "requester_id" | "held">;
}): ReactNode {
  const { decides } = useViewer();
  if (task.held) return <span className="badge tone-attention">Held after a restore</span>;
  const someoneElses = task.status === "awaiting_approval" && !decides(task);
  return (
    <span className={`badge tone-${looks[task.status].tone}`}>
      {someoneElses ? "Awaiting a decision" : statusTable[task.status].label}
    </span>
  );
}
