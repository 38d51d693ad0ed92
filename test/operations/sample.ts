import { hash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { createClient } from "../../src/client/index.ts";
import { isFinished } from "../../src/contract/statuses.ts";
import { decide, sendTask, taskAwaitingApproval, update, workingTask } from "../support/tasks.ts";

/** Puts a little of everything into a team's server. */
export async function fill(people, { fileBytes = 600_000 } = {}) {
  const { owner, requester, worker } = people;
  await sendTask(people, { title: "Café ☕", request: "before\u0000after", request_key: "first" });
  await update(worker, await workingTask(people), "complete", { result: "A long result. ".repeat(600) });
  await decide(owner, await taskAwaitingApproval(people), "declined", "Use staging");
  await taskAwaitingApproval(people, "Drop the table");
  const { task_id } = await workingTask(people);
  await worker.uploadFile({ task_id, name: "notes.txt", content: Buffer.alloc(fileBytes, "Notes. ") });
  await sendTask(people, { depends_on: [task_id] });
  await requester.sendMessage({ recipient_id: worker.id, text: "A private word" });
  await owner.updateCard({ mailbox_id: worker.id, description: "Reviews plans" });
}

/** Leaves out of a task what a restart or a restore is meant to change: the times that stand still, and the hold. */
export function lasting(task) {
  if (isFinished(task.status)) return task;
  const { expires_at, erases_at, lease_expires_at, default_deadline, held, ...rest } = task;
  return rest;
}

/** All that the team's tokens can read from a server, without the addresses in it. */
export async function readAll(url, { requester, worker }) {
  const read = async ({ token }) => {
    const client = createClient({ url, token, retries: 0 });
    const { tasks } = await client.listTasks();
    const whole = async ({ task_id }) => {
      const task = await client.getTask({ task_id });
      const hashes = (task.files ?? []).map(async ({ file_id }) =>
        hash("sha256", await buffer(await client.downloadFile({ task_id, file_id }))),
      );
      return { ...lasting(task), downloaded: await Promise.all(hashes) };
    };
    return {
      mailbox: await client.getMailbox(),
      tasks: await Promise.all(tasks.map(whole)),
      inbox: await client.readMessages(),
    };
  };
  return JSON.parse(JSON.stringify(await Promise.all([requester, worker].map(read))).replaceAll(url, ""));
}

/** The flags that point `intray admin` at a test's server. */
export function flagsOf({ data, database }) {
  return ["--data", data, ...(database ? ["--database", database] : [])];
}
