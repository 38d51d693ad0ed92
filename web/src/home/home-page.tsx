import { useQuery } from "@tanstack/react-query";
import { Inbox, Plus } from "lucide-react";
import { lazy, type ReactNode, Suspense, useMemo } from "react";
import type { TaskSummary } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { useHold, useTasks } from "../api/queries.ts";
import { Page } from "../shell/page.tsx";
import { stages } from "../tasks/filters.ts";
import { TaskRows } from "../tasks/task-rows.tsx";
import { LinkButton } from "../ui/button.tsx";
import { Empty, Section } from "../ui/layout.tsx";
import { Awaited } from "../ui/loaded.tsx";
import { useSteady } from "../ui/use-steady.ts";
import { FirstSteps } from "./first-steps.tsx";
import { type NeedsYou, useNeedsYou } from "./needs-you.ts";
import { PasswordReset } from "./password-reset.tsx";

const HoldReview = lazy(() => import("./hold.tsx"));

const sectionSize = 8;

interface Overview {
  needsYou: NeedsYou;
  running: TaskSummary[];
  queued: TaskSummary[];
  finished: TaskSummary[];
}

export function HomePage(): ReactNode {
  const needsYou = useNeedsYou();
  const hold = useHold();
  const running = useTasks({ statuses: stages.running.statuses, order: "desc", limit: sectionSize });
  const queued = useTasks({ statuses: stages.waiting.statuses, order: "desc", limit: sectionSize });
  const finished = useQuery({
    queryKey: ["just-finished"],
    queryFn: () => api.listFinishedTasks({ limit: sectionSize }),
  });
  const overview = useSteady(
    useMemo(() => {
      if (!needsYou.data || !running.data || !queued.data || !finished.data) return undefined;
      return {
        needsYou: needsYou.data,
        running: running.data.tasks,
        queued: queued.data.tasks,
        finished: finished.data.tasks,
      };
    }, [needsYou.data, running.data, queued.data, finished.data]),
  );
  const error = needsYou.error ?? running.error ?? queued.error ?? finished.error;

  return (
    <Page
      title="Needs you"
      actions={
        <LinkButton icon={Plus} href="/tasks/new">
          Create task
        </LinkButton>
      }
    >
      <PasswordReset />
      <Suspense>{hold && <HoldReview hold={hold} />}</Suspense>
      {overview ? <Sections {...overview} restored={hold !== undefined} /> : <Awaited error={error} />}
    </Page>
  );
}

function Sections({
  needsYou,
  running,
  queued,
  finished,
  restored,
}: Overview & { restored: boolean }): ReactNode {
  if (needsYou.tasks.length + running.length + queued.length + finished.length === 0) return <FirstSteps />;
  const shown = new Set(needsYou.tasks.map(({ task_id }) => task_id));
  const notShown = ({ task_id }: TaskSummary): boolean => !shown.has(task_id);
  return (
    <div className="steady sections">
      {needsYou.tasks.length > 0 ? (
        <Glance
          title="Waiting for you"
          tasks={needsYou.tasks}
          look="roomy"
          all={needsYou.more ? "open" : undefined}
        />
      ) : (
        !restored && (
          <Empty icon={Inbox} title="Nothing needs you">
            Approvals, questions and stalled work will appear here the moment that they come up.
          </Empty>
        )
      )}
      <Glance title="Running" tasks={running.filter(notShown)} all="running" />
      <Glance title="Not started" tasks={queued.filter(notShown)} all="waiting" />
      <Glance title="Just finished" tasks={finished} all="finished" />
    </div>
  );
}

interface GlanceProps {
  title: string;
  tasks: TaskSummary[];
  look?: "roomy" | "dense";
  /** The list's filter that shows the rest. */
  all?: string;
}

function Glance({ title, tasks, look = "dense", all }: GlanceProps): ReactNode {
  if (tasks.length === 0) return null;
  const seeAll = all && (
    <LinkButton kind="quiet" href={`/tasks?status=${all}`}>
      See all
    </LinkButton>
  );
  return (
    <Section title={title} actions={seeAll}>
      <div className="card">
        <TaskRows tasks={tasks} look={look} />
      </div>
    </Section>
  );
}
