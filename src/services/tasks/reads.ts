import { limits } from "../../contract/limits.ts";
import { canRead, taskNotFound } from "../../core/access.ts";
import { expiry } from "../../core/lifecycle.ts";
import { isOverdue } from "../../core/schedule.ts";
import type { Actor, Task } from "../../core/task.ts";
import { listTasks, statusColumns, type TaskSearch } from "../../store/task-lists.ts";
import { findTask, statusColumn } from "../../store/tasks.ts";
import type { Call } from "../call.ts";
import type { Services } from "../services.ts";
import { chunk, sweepTasks } from "./duties.ts";
import { currentTask } from "./writes.ts";

/** A task that the actor may read. From its deadline on it is expired, whether or not a sweep has come by. */
export async function readTask(
  { store, clock, commits }: Services,
  actor: Actor,
  id: string,
  known?: Task,
): Promise<Task> {
  const task = known ?? (await findTask(store, store.vault, id));
  if (!task || !canRead(actor, task)) throw taskNotFound();
  return isOverdue(task, clock.now()) ? commits.submit({ run: (batch) => currentTask(batch, id) }) : task;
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

export async function findTasks(services: Services, search: TaskSearch): ReturnType<typeof listTasks> {
  // A filter reads stored statuses, so a task that has just passed its deadline is stored as expired first.
  // Lapses are left to the sweeper, which first gives leases back the time of any outage.
  for (let swept = 0; (search.statuses || search.state) && swept < limits.taskPage; swept += chunk) {
    if (!(await sweepTasks(services, { lapses: false }))) break;
  }
  const { tasks, next } = await listTasks(services.store, search);
  // That sweep is bounded, so some of these may only now turn out to have expired.
  const wanted = statusColumns(search);
  return { tasks: asOfNow(services, tasks).filter((task) => wanted.includes(statusColumn(task))), next };
}

/** Shows as expired those that are overdue. */
export function asOfNow({ clock }: Services, tasks: Task[]): Task[] {
  const now = clock.now();
  return tasks.map((task) => expiry(task, now)?.task ?? task);
}
