import { randomUUID } from "node:crypto";
import { isFinished, type Task } from "../../client/index.ts";
import { limits } from "../../contract/limits.ts";
import { isRefusal } from "../connection.ts";
import type { Job } from "./job.ts";

export interface Peer {
  id: string;
  label: string;
}

/** The peers that the configuration lets this worker's agents hand work to. */
export async function delegates({ worker, signal }: Job): Promise<Peer[]> {
  const { delegateTo } = worker.config;
  if (delegateTo.length === 0) return [];
  const { peers } = await worker.connection.call(signal, (client, options) => client.getMailbox({}, options));
  return peers.filter(({ id }) => delegateTo.includes(id));
}

/** A subtask always names its parent, which is how the server bounds agents that pass work back and forth. */
export async function createSubtask(
  job: Job,
  recipient_id: string,
  title: string,
  request: string,
): Promise<string> {
  const { assignment, entry } = job;
  const subtask = { recipient_id, title, request, parent_id: entry.taskId, request_key: randomUUID() };
  const { task_id } = await assignment.call((client, options) => client.createTask(subtask, options));
  entry.subtasks.push(task_id);
  job.save();
  return task_id;
}

/** The subtasks that the agent has not heard of, once all have finished. */
export async function awaitSubtasks({ entry, worker }: Job, signal: AbortSignal): Promise<Task[]> {
  const finished: Task[] = [];
  for (const task_id of entry.subtasks) {
    let task: Task | undefined;
    while (!task || !isFinished(task.status)) {
      const wait = { task_id, after_revision: task?.revision ?? 0, wait_seconds: limits.waitSeconds };
      task = await worker.connection.call(signal, (client, options) => client.getTask(wait, options));
    }
    finished.push(task);
  }
  return finished;
}

/** For when nobody is left to read their results. */
export async function cancelSubtasks({ assignment, entry }: Job): Promise<void> {
  for (const task_id of entry.subtasks) {
    for (let overtaken = true; overtaken; ) {
      try {
        await assignment.sideStep(async (client, options) => {
          const { revision } = await client.getTask({ task_id }, options);
          await client.cancelTask({ task_id, revision, note: "Its parent task has ended." }, options);
        });
        overtaken = false;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        overtaken = error.code === "task_revision_conflict";
      }
    }
  }
}
