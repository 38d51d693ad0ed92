import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Task } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { useViewer } from "../api/viewer.ts";
import { StatusIcon, StatusLabel } from "../tasks/status.tsx";
import { Plain } from "../text/plain.tsx";
import { Section } from "../ui/layout.tsx";
import { useSteady } from "../ui/use-steady.ts";
import { layOut, namedBy, type Stop } from "./chain-layout.ts";

const rowHeight = 56;
const margin = 22;
const widestLanes = 120;

/** The chain or tree that a task is part of, with each task's state. */
export function Chain({ task }: { task: Task }): ReactNode {
  const { task_id } = task;
  const query = useQuery({
    queryKey: ["related", task_id],
    queryFn: () => api.listRelatedTasks({ task_id }),
  });
  const related = useSteady(query.data);
  if (!related || related.tasks.length < 2) return null;

  const stops = layOut(related.tasks);
  const lastLane = Math.max(...stops.map(({ lane }) => lane));
  const spacing = Math.min(20, widestLanes / Math.max(lastLane, 1));
  const x = ({ lane }: Stop): number => margin + lane * spacing;
  const y = ({ row }: Stop): number => (row + 0.5) * rowHeight;
  const width = 2 * margin + lastLane * spacing;

  function line(from: Stop, to: Stop): string {
    const turn = Math.max(-12, Math.min(12, x(to) - x(from)));
    return `M${x(from)} ${y(from)}V${y(to) - 12}q0 12 ${turn} 12H${x(to)}`;
  }

  return (
    <Section
      title="Related tasks"
      about={related.truncated && "There are more than fit here. Open one to see its neighbours."}
    >
      <div className="card chain">
        <svg width={width} height={stops.length * rowHeight} aria-hidden="true">
          {stops.flatMap((stop) =>
            stop.ties.map(({ kind, to }, index) => (
              <path
                key={`${stop.row} ${index}`}
                d={line(to, stop)}
                strokeDasharray={kind === "after" ? undefined : "3 3"}
              />
            )),
          )}
        </svg>
        {stops.map((stop) => (
          <Link
            key={stop.task.task_id}
            href={`/tasks/${stop.task.task_id}`}
            aria-current={stop.task.task_id === task_id ? "page" : undefined}
            style={{ height: rowHeight, paddingLeft: width }}
            data-row
          >
            <span className="chain-stop" style={{ left: x(stop) }}>
              <StatusIcon status={stop.task.status} progress={stop.task.progress} />
            </span>
            <Caption stop={stop} />
            <StatusLabel task={stop.task} />
          </Link>
        ))}
      </div>
    </Section>
  );
}

function Caption({ stop: { task, ties } }: { stop: Stop }): ReactNode {
  const { nameOf } = useViewer();
  const words = Object.entries(Object.groupBy(ties, ({ kind }) => kind)).map(
    ([kind, group]) => `${kind} ${group.map(({ to }) => to.task.title).join(", ")}`,
  );
  if (ties.length < namedBy(task).length) words.push("tied to a task that is not shown");
  return (
    <>
      <Plain text={task.title} />
      <small>
        <Plain text={[nameOf(task.worker_id), ...words].join(" · ")} />
      </small>
    </>
  );
}
