import { limits } from "../../contract/limits.ts";
import { canRead, taskNotFound } from "../../core/access.ts";
import { expiryIfOverdue } from "../../core/lifecycle.ts";
import type { Actor, Task } from "../../core/task.ts";
import { readEvents, type StoredEvent } from "../../store/tasks/events.ts";
import { type RecentSearch, recentTasks } from "../../store/tasks/recent-tasks.ts";
import { listTasks, statusColumns, type TaskFilter, type TaskSearch } from "../../store/tasks/task-lists.ts";
import { findTask, statusColumn } from "../../store/tasks/tasks.ts";
import type { Call } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { whyUnreadable } from "./damage.ts";

/** The history entries of the expiries that are shown here before the sweeper has stored them. */
const unstoredExpiries = new WeakMap<Task, StoredEvent>();

/** A task is shown as expired from its chosen deadline on. Storing that is the sweeper's job: reads never write. */
export function asOfNow({ clock }: Services, task: Task): Task {
  const expired = task.expiresAt === null ? undefined : expiryIfOverdue(task, clock.time());
  if (expired?.event) unstoredExpiries.set(expired.task, expired.event);
  return expired?.task ?? task;
}

/** A task that the actor may read. `known` saves the database a query. */
export async function readTask(services: Services, actor: Actor, id: string, known?: Task): Promise<Task> {
  const { store } = services;
  const task = known ?? (await findTask(store, store.vault, id));
  if (!task) throw await whyUnreadable(services, actor, id);
  if (!canRead(actor, task)) throw taskNotFound();
  return asOfNow(services, task);
}

/** The entries of a task's history from one revision to another. */
export async function readHistory(
  { store }: Services,
  task: Task,
  first: number,
  last = task.revision,
): Promise<StoredEvent[]> {
  const events = await readEvents(store, task.id, first, last);
  const expiry = unstoredExpiries.get(task);
  const isMissing = expiry && expiry.revision === last && first <= last && events.at(-1)?.revision !== last;
  return isMissing ? [...events, expiry] : events;
}

/** The task as soon as `isNews` holds for it, or as it is when the time is up. */
export function watchTask(
  services: Services,
  call: Call<Actor>,
  { id, seconds, isNews }: { id: string; seconds?: number; isNews(task: Task): boolean },
): Promise<Task> {
  let seen = 0;
  async function read(committed?: Task): Promise<Task> {
    // Another server's later revision can be heard of before our own commit returns.
    const task = await readTask(
      services,
      call.caller,
      id,
      committed && committed.revision > seen ? committed : undefined,
    );
    seen = task.revision;
    return task;
  }
  return services.waits.watch({ topic: `task:${id}`, seconds, read, isNews }, call);
}

/** Leaves out the tasks that no longer match a filter, because they have changed or passed their deadline. */
export function stillMatching(services: Services, tasks: Task[], filter: TaskFilter): Task[] {
  const wanted = statusColumns(filter);
  return tasks.map((task) => asOfNow(services, task)).filter((task) => wanted.includes(statusColumn(task)));
}

export async function pageOfTasks(
  services: Services,
  { share }: Call,
  search: TaskSearch,
): ReturnType<typeof listTasks> {
  await share.reserve(limits.pageBytes);
  const { tasks, next } = await listTasks(services.store, search, services.clock.now());
  return { tasks: stillMatching(services, tasks, search), next };
}

/** A page of a worker's tasks, the latest to change first. */
export async function pageOfRecentTasks(
  { store }: Services,
  { share }: Call,
  search: RecentSearch,
): ReturnType<typeof recentTasks> {
  await share.reserve(limits.pageBytes);
  return recentTasks(store, search);
}
