import { QueryCache, QueryClient, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Arguments, Output } from "../../../src/contract/catalogue.ts";
import type { Hold, OwnedMailbox } from "../../../src/contract/operations/owner.ts";
import type { TaskPage, TaskWithHistory } from "../../../src/contract/task.ts";
import { api, hasCode } from "./client.ts";

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onError(error) {
      if (hasCode(error, "unauthenticated")) showSignIn();
    },
  }),
  defaultOptions: {
    // The client retries, and a server on this machine is reachable even when the browser is offline.
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

export function showSignIn(): void {
  queryClient.setQueryData(["account"], null);
  queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "account" });
}

/** Reads again everything that is on the screen. */
export function refresh(): Promise<void> {
  return queryClient.invalidateQueries();
}

export type Me = Output<"get_account">;

/** The signed-in account, or null when nobody is. */
export function useSession(): UseQueryResult<Me | null> {
  return useQuery({
    queryKey: ["account"],
    staleTime: Number.POSITIVE_INFINITY,
    queryFn: () =>
      api.getAccount().catch((error) => {
        if (hasCode(error, "unauthenticated")) return null;
        throw error;
      }),
  });
}

export function useMailboxes(): UseQueryResult<OwnedMailbox[]> {
  return useQuery({
    queryKey: ["mailboxes"],
    // Every row of a list asks for names, and each would otherwise read again as it appears.
    staleTime: 5000,
    queryFn: async () => (await api.listMailboxes()).mailboxes,
  });
}

/** What waits for this person's review after a restore, if anything does. */
export function useHold(): Hold | undefined {
  const { data } = useQuery({ queryKey: ["hold"], staleTime: 5000, queryFn: () => api.getHold() });
  return data?.restored_at ? data : undefined;
}

export function useTasks(filter: Arguments<"list_account_tasks">): UseQueryResult<TaskPage> {
  return useQuery({ queryKey: ["tasks", filter], queryFn: () => api.listAccountTasks(filter) });
}

export function useTask(taskId: string): UseQueryResult<TaskWithHistory> {
  return useQuery({ queryKey: ["task", taskId], queryFn: () => api.getTask({ task_id: taskId }) });
}
