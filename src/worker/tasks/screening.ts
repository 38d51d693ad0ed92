import type { Message, TaskSummary } from "../../client/index.ts";
import type { Output } from "../../contract/catalogue.ts";
import { limits } from "../../contract/limits.ts";
import { isRefusal } from "../connection.ts";
import type { Worker } from "../worker.ts";

/** Why this worker will not run a task; undefined if it will. Whoever edited a task wrote part of it. */
export function objection(
  allowedPeers: string[],
  { requester_id, edited_by = [] }: TaskSummary,
): string | undefined {
  const stranger = [requester_id, ...edited_by].find((id) => !allowedPeers.includes(id));
  if (!stranger) return undefined;
  return (
    `This worker runs only tasks written by its allowedPeers, and mailbox ${stranger}, which ` +
    `${stranger === requester_id ? "sent" : "edited"} this one, is not among them. The worker's owner can add it.`
  );
}

/** Rejects the tasks that the worker will never claim, so that their senders are not left waiting. */
export async function screenTasks(worker: Worker): Promise<never> {
  const { connection, stopping, config } = worker;
  const { mailbox_id: me } = await connection.call(stopping, (client, options) =>
    client.getMailbox({}, options),
  );
  const read = (after_sequence: number, wait_seconds?: number): Promise<Output<"read_messages">> =>
    connection.call(stopping, (client, options) =>
      client.readMessages({ after_sequence, wait_seconds }, options),
    );

  // Old notifications are skipped: the list that follows covers all that they could tell.
  let page = await read(0);
  while (page.messages.length === limits.messagePage) page = await read(page.next_sequence);
  await screenQueue(worker, me);

  for (;;) {
    page = await read(page.next_sequence, limits.waitSeconds);
    if (page.history_lost) await screenQueue(worker, me);
    for (const message of page.messages) {
      const { task_id } = message;
      if (!task_id || !mayBeUnwanted(message, config.allowedPeers)) continue;
      await connection
        .call(stopping, (client, options) => client.getTask({ task_id }, options))
        .then((task) => screen(worker, task, me))
        .catch(unlessOvertaken);
    }
  }
}

function mayBeUnwanted({ sender_id, text }: Message, allowedPeers: string[]): boolean {
  return !allowedPeers.includes(sender_id ?? "") && JSON.parse(text).status === "submitted";
}

async function screenQueue(worker: Worker, me: string): Promise<void> {
  let after: string | undefined;
  do {
    const { tasks, next_cursor } = await worker.connection.call(worker.stopping, (client, options) =>
      client.listTasks({ role: "worker", status: "submitted", after }, options),
    );
    for (const task of tasks) await screen(worker, task, me).catch(unlessOvertaken);
    after = next_cursor ?? undefined;
  } while (after);
}

async function screen(
  { connection, stopping, config, log }: Worker,
  task: TaskSummary,
  me: string,
): Promise<void> {
  const { task_id, revision, status, requester_id, worker_id } = task;
  const note = objection(config.allowedPeers, task);
  if (!note || status !== "submitted" || worker_id !== me || requester_id === me) return;
  const rejection = {
    task_id,
    revision,
    note,
    action: "reject",
    request_key: `reject-${task_id}-${revision}`,
  } as const;
  await connection.call(stopping, (client, options) => client.updateTask(rejection, options));
  log(`Rejected ${task_id}: its author is not in allowedPeers.`);
}

/** Someone else changed the task first. If it still waits, that change brings a notification of its own. */
function unlessOvertaken(error: unknown): void {
  if (!isRefusal(error)) throw error;
}
