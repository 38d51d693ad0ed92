import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { TaskSummary } from "../../../src/contract/task.ts";
import { api } from "../api/client.ts";
import { stages } from "../tasks/filters.ts";
import { silenceOf } from "../tasks/silence.ts";

export interface NeedsYou {
  /** Longest wait first, so that new work joins below it; then silent tasks. */
  tasks: TaskSummary[];
  more: boolean;
}

export function useNeedsYou(): UseQueryResult<NeedsYou> {
  return useQuery({
    queryKey: ["needs-you"],
    staleTime: 5000,
    async queryFn() {
      const [held, ...others] = await Promise.all([
        api.listAccountTasks({ statuses: stages.held.statuses, role: "requester" }),
        api.listAccountTasks({ statuses: stages.running.statuses }),
        // A few, so that the backlog of one absent worker does not bury everything else.
        api.listAccountTasks({ statuses: ["submitted"], limit: 10 }),
      ]);
      const isSilent = (task: TaskSummary): boolean => silenceOf(task, Date.now()) !== undefined;
      const waiting = held.tasks.toSorted((one, other) => one.updated_at.localeCompare(other.updated_at));
      const silent = others.flatMap(({ tasks }) => tasks.filter(isSilent));
      // A task that moved between the three reads can be in two of them.
      const tasks = new Map([...waiting, ...silent].map((task) => [task.task_id, task]));
      const moreSilent = others.some(({ tasks, next_cursor }) => next_cursor && tasks.every(isSilent));
      return { tasks: [...tasks.values()], more: held.next_cursor !== null || moreSilent };
    },
  });
}

/** "3" or "100+"; undefined when nothing needs you. */
export function useNeedsYouCount(): string | undefined {
  const { data } = useNeedsYou();
  return data?.tasks.length ? `${data.tasks.length}${data.more ? "+" : ""}` : undefined;
}
