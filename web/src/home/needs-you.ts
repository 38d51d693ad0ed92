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
      const [held, open] = await Promise.all([
        api.listAccountTasks({ statuses: stages.held.statuses, role: "requester" }),
        api.listAccountTasks({ statuses: ["submitted", ...stages.running.statuses] }),
      ]);
      const silent = open.tasks.filter((task) => silenceOf(task, Date.now()));
      const waiting = held.tasks.toSorted((one, other) => one.updated_at.localeCompare(other.updated_at));
      return { tasks: [...waiting, ...silent], more: held.next_cursor !== null };
    },
  });
}

/** "3" or "100+"; undefined when nothing needs you. */
export function useNeedsYouCount(): string | undefined {
  const { data } = useNeedsYou();
  return data?.tasks.length ? `${data.tasks.length}${data.more ? "+" : ""}` : undefined;
}
