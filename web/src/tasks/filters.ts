import { useSearchParams } from "wouter";
import {
  finishedStatuses,
  type Status,
  statuses,
  unfinishedStatuses,
} from "../../../src/contract/statuses.ts";

/** The board's columns, which the list offers as filters too. */
export const stages = {
  waiting: { title: "Waiting", statuses: ["blocked", "submitted"] },
  running: { title: "Running", statuses: ["working", "cancel_requested"] },
  held: { title: "Held up", statuses: ["awaiting_approval", "awaiting_input", "interrupted"] },
  finished: { title: "Finished", statuses: finishedStatuses },
} satisfies Record<string, { title: string; statuses: Status[] }>;

export const statusGroups = { open: { title: "Unfinished", statuses: unfinishedStatuses }, ...stages };

export function statusesNamed(name: string | undefined): Status[] | undefined {
  const group = Object.entries(statusGroups).find(([key]) => key === name)?.[1];
  if (group) return group.statuses;
  const status = statuses.find((candidate) => candidate === name);
  return status && [status];
}

export interface Filters {
  view?: string;
  status?: string;
  mailbox?: string;
  role?: "requester" | "worker";
  /** Page cursors: the task just outside this page, on its newer or its older side. */
  before?: string;
  after?: string;
}

/** The filters in the address, and the address that a change to them leads to. A change starts from page one. */
export function useFilters(): [Filters, (change: Filters) => string] {
  const [params] = useSearchParams();
  const filters: Filters = Object.fromEntries([...params].filter(([, value]) => value));
  function hrefWith(change: Filters): string {
    const next = Object.entries({ ...filters, before: "", after: "", ...change }).filter(
      ([, value]) => value,
    );
    return next.length > 0 ? `/tasks?${new URLSearchParams(next)}` : "/tasks";
  }
  return [filters, hrefWith];
}
