import { limits } from "../contract/limits.ts";
import { isFinished } from "../contract/statuses.ts";
import type { TaskWithHistory } from "../contract/task.ts";
import type { CallOptions, Client } from "./methods.ts";

/** Yields the task as it is now, then each time that it changes, and ends once it has finished. */
export async function* followTask(
  client: Client,
  taskId: string,
  options?: CallOptions,
): AsyncGenerator<TaskWithHistory, void> {
  for (let seen = 0; ; ) {
    const task = await client.getTask(
      { task_id: taskId, after_revision: seen, wait_seconds: limits.waitSeconds },
      options,
    );
    if (task.revision > seen) yield task;
    if (isFinished(task.status)) return;
    seen = task.revision;
  }
}
