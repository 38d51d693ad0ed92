import { CircleStop } from "lucide-react";
import type { ReactNode } from "react";
import { DAY, HOUR, limits, MINUTE } from "../../../src/contract/limits.ts";
import type { Task } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { Ask } from "../ui/dialog.tsx";
import { Select } from "../ui/fields.tsx";
import { formatMoment } from "../ui/format.ts";
import { Notice } from "../ui/notice.tsx";
import { ReplyField, useReply } from "./reply.tsx";

/** For the actions that a busy worker's progress is no reason to refuse. */
async function asItIsNow(task_id: string): Promise<{ task_id: string; revision: number }> {
  return { task_id, revision: (await api.getTask({ task_id })).revision };
}

export function Cancel({ task: { task_id, status } }: { task: Task }): ReactNode {
  const { send } = useReply();
  const running = status === "working" || status === "awaiting_approval";
  return (
    <Ask
      button={{ kind: "quiet", icon: CircleStop, children: "Request cancellation" }}
      title="Cancel this task?"
      confirm={running ? "Ask the worker to stop" : "Cancel the task"}
      danger
      run={(values) => {
        const note = values("note");
        return send({ action: "cancel", note }, async () =>
          api.cancelTask({ ...(await asItIsNow(task_id)), note }),
        );
      }}
    >
      <p className="muted">
        {running
          ? "The worker is told at once, but what it has begun goes on until it confirms. Wait for that before you repeat the work elsewhere."
          : "It ends now, and its worker is told."}
      </p>
      <ReplyField label="Reason" name="note" placeholder="Optional" />
    </Ask>
  );
}

const moves = {
  run_again: {
    name: "Run again",
    warning:
      "The task goes back on its queue as a new attempt, with no approval. The first attempt may have done part of the work, so check that it is safe to repeat.",
  },
  give_up: { name: "Give up", warning: "The task fails, and anything more from its worker is refused." },
  stop_waiting: {
    name: "Stop waiting",
    warning: "The task is marked as cancelled, without word that its worker has stopped.",
  },
};

export function Steer({
  task: { task_id, revision },
  action,
}: {
  task: Task;
  action: keyof typeof moves;
}): ReactNode {
  const { name, warning } = moves[action];
  const { send } = useReply();
  const rerun = action === "run_again";
  return (
    <Ask
      button={{ kind: rerun ? "primary" : "plain", children: name }}
      title={`${name}?`}
      confirm={name}
      danger={!rerun}
      run={(values) => {
        const note = values("note");
        return send({ action, note }, () => api.steerTask({ task_id, revision, action, note }));
      }}
    >
      <p className="muted">{warning}</p>
      <ReplyField label="Note" name="note" placeholder="Optional" />
    </Ask>
  );
}

const extensions = { "1 hour": HOUR, "1 day": DAY, "3 days": 3 * DAY };

/** Allows for this device's clock running ahead of the server's. */
const clockMargin = 5 * MINUTE;

export function Extend({
  task: { task_id, default_deadline },
  deadline,
}: {
  task: Task;
  deadline: number;
}): ReactNode {
  const latest = Date.now() + limits.longestDeadline - clockMargin;
  if (deadline + HOUR > latest) return null;
  const fitting = Object.entries(extensions).filter(([, extra]) => deadline + extra <= latest);
  return (
    <Ask
      button={{ kind: "quiet", children: "Extend" }}
      title="Extend the deadline"
      confirm="Extend"
      run={async (values) => {
        const expires_at = new Date(Number(values("until")) || latest).toISOString();
        return api.steerTask({ ...(await asItIsNow(task_id)), action: "extend", expires_at });
      }}
    >
      <Select label="Extend by" name="until" hint={`The deadline is now ${formatMoment(deadline)}.`}>
        {fitting.map(([name, extra]) => (
          <option key={name} value={deadline + extra}>
            {name}
          </option>
        ))}
        <option value="">As much as allowed (7 days from now)</option>
      </Select>
      {default_deadline && (
        <Notice tone="attention">
          The present deadline stands still while the task waits for you or for another task. The one that you
          choose is fixed, and passes even then.
        </Notice>
      )}
    </Ask>
  );
}
