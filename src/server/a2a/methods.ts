import { TaskNotCancelableError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { newId } from "../../contract/ids.ts";
import { MiB } from "../../contract/limits.ts";
import { parse } from "../../contract/parse.ts";
import { isFinished } from "../../contract/statuses.ts";
import { stateOf, type Task } from "../../core/task.ts";
import { pageOfRecentTasks, stillMatching, watchTask } from "../../services/tasks/reads.ts";
import { viewBytes } from "../../services/tasks/views.ts";
import { commandTask } from "../../services/tasks/writes.ts";
import { ifStateForbids } from "./errors.ts";
import { type Beat, follow } from "./follow.ts";
import { getPush, listPushes, setPush } from "./push.ts";
import { requests, type TaskPushConfig } from "./requests.ts";
import { type Scope, taskInScope } from "./scope.ts";
import { receive } from "./send.ts";
import { type Detail, taskView } from "./views.ts";
import type * as wire from "./wire.ts";

/** Node's clients give up on a silent call after 300 s, and would then never learn the task's id. */
const blockingSeconds = 240;
const cancelSeconds = 2;
const pageBytes = 8 * MiB;

export type Stream<Body = wire.Update> = AsyncGenerator<Beat<Body>>;

export type Method = (scope: Scope, params: unknown) => Promise<object | null>;

/** The task once `isOver` holds for it, or as it is when the time is up. */
async function waitUntil(
  { services, call }: Scope,
  task: Task,
  seconds: number,
  isOver: (task: Task) => boolean,
): Promise<Task> {
  return isOver(task) ? task : watchTask(services, call, { id: task.id, seconds, isNews: isOver });
}

async function replyWith({ services, call }: Scope, task: Task, detail?: Detail): Promise<wire.Task> {
  await call.share.reserve(viewBytes(task));
  return taskView(services, task, detail);
}

function needsItsRequester(task: Task): boolean {
  return isFinished(task.status) || stateOf(task).endsWith("-required");
}

/** Big tasks make a page shorter, so that one call cannot fill the server's memory. */
function asManyAsFit(tasks: Task[]): Task[] {
  let bytes = 0;
  return tasks.filter((task, index) => {
    bytes += task.bytes;
    return index === 0 || bytes <= pageBytes;
  });
}

/** A2A 1.0's methods, by their JSON-RPC names. Both bindings, and version 0.3, come here. */
export const methods = {
  async SendMessage(scope, params): Promise<{ task: wire.Task }> {
    const send = parse(requests.send, params);
    const { returnImmediately, historyLength } = send.configuration ?? {};
    // Refused now if at all, because after the task is made its sender must learn the id.
    if (!returnImmediately) scope.call.share.count("waits");
    const sent = await receive(scope, send);
    const task = returnImmediately ? sent : await waitUntil(scope, sent, blockingSeconds, needsItsRequester);
    return { task: await replyWith(scope, task, { historyLength }) };
  },

  async SendStreamingMessage(scope, params): Promise<Stream> {
    const send = parse(requests.send, params);
    scope.call.share.count("waits");
    return follow(scope, await receive(scope, send), {
      historyLength: send.configuration?.historyLength,
      // The sender answers with a new message and its stream. An approval needs none, so the stream stays.
      pauses: (task) => stateOf(task) === "input-required",
    });
  },

  async SubscribeToTask(scope, params): Promise<Stream> {
    const task = await taskInScope(scope, parse(requests.task, params).id);
    scope.call.share.count("waits");
    if (!isFinished(task.status)) return follow(scope, task, {});
    throw new UnsupportedOperationError(
      `This task is ${task.status}, so there is nothing to follow. Get it instead.`,
    );
  },

  async GetTask(scope, params): Promise<wire.Task> {
    const { id, historyLength } = parse(requests.task, params);
    return replyWith(scope, await taskInScope(scope, id), { historyLength });
  },

  async ListTasks({ services, call, mailboxId }, params) {
    const { pageSize, pageToken, contextId, status, statusTimestampAfter, ...detail } = parse(
      requests.list,
      params,
    );
    const [updatedAt, id] = pageToken?.split("-") ?? [];
    const { found, more, total } = await pageOfRecentTasks(services, call, {
      workerId: mailboxId,
      requesterId: call.caller.id === mailboxId ? undefined : call.caller.id,
      contextId,
      state: status,
      since: statusTimestampAfter,
      before: id ? { updatedAt: Number(updatedAt), id } : undefined,
      limit: pageSize,
    });
    const withTexts = detail.includeArtifacts || detail.historyLength > 0;
    const page = withTexts ? asManyAsFit(found) : found;
    if (withTexts) await call.share.reserve(page.reduce((bytes, task) => bytes + task.bytes, 0));
    const last = more || page.length < found.length ? page.at(-1) : undefined;
    return {
      tasks: await Promise.all(
        stillMatching(services, page, { state: status }).map((task) => taskView(services, task, detail)),
      ),
      nextPageToken: last ? `${last.updatedAt}-${last.id}` : "",
      pageSize,
      totalSize: total,
    };
  },

  async CancelTask(scope, params): Promise<wire.Task> {
    const { services, call } = scope;
    const { id: taskId } = await taskInScope(scope, parse(requests.task, params).id);
    const { task } = await commandTask(services, {
      actor: call.caller,
      taskId,
      command: { action: "cancel" },
    }).catch(ifStateForbids(TaskNotCancelableError));
    return replyWith(scope, await waitUntil(scope, task, cancelSeconds, ({ status }) => isFinished(status)));
  },

  async CreateTaskPushNotificationConfig(scope, params): Promise<TaskPushConfig> {
    const { taskId, id = newId(scope.services.clock.now()), ...config } = parse(requests.setPush, params);
    return setPush(scope, (await taskInScope(scope, taskId)).id, { ...config, id });
  },

  async GetTaskPushNotificationConfig(scope, params): Promise<TaskPushConfig> {
    const { taskId, id } = parse(requests.getPush, params);
    return getPush(scope, taskId, id);
  },

  async ListTaskPushNotificationConfigs(scope, params) {
    return { configs: await listPushes(scope, parse(requests.listPushes, params).taskId), nextPageToken: "" };
  },

  async DeleteTaskPushNotificationConfig(scope, params) {
    const { taskId, id } = parse(requests.deletePush, params);
    await scope.pushes.remove(scope.call.caller, (await taskInScope(scope, taskId)).id, id);
    return {};
  },

  async GetExtendedAgentCard(): Promise<never> {
    throw new UnsupportedOperationError("This agent has one card, at .well-known/agent-card.json.");
  },
} satisfies Record<string, Method>;

export type MethodName = keyof typeof methods;
