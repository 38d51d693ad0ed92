import { IntrayError } from "../../contract/errors.ts";
import { isFinished } from "../../contract/statuses.ts";
import type { Task, TaskEvent } from "../../core/task.ts";
import type { Services } from "../../services/services.ts";
import { olderTask } from "./older.ts";
import type { PushConfig, TaskPushConfig } from "./requests.ts";
import { type PushSettings, type Scope, taskInScope } from "./scope.ts";
import { taskView, updatesOf } from "./views.ts";

/** `afterRevision` is for a config that came with a message, and must miss nothing that followed it. */
export async function setPush(
  { pushes, call, version }: Scope,
  taskId: string,
  config: PushConfig & { id: string },
  afterRevision?: number,
): Promise<TaskPushConfig> {
  const { id, url, token, authentication } = config;
  await pushes.set(
    call.caller,
    taskId,
    { name: id, url, settings: { token, authentication, version } },
    afterRevision,
  );
  return { ...config, taskId };
}

export async function listPushes(scope: Scope, id: string): Promise<TaskPushConfig[]> {
  const { id: taskId } = await taskInScope(scope, id);
  const webhooks = await scope.pushes.list(scope.call.caller, taskId);
  return webhooks.map(({ name, url, settings: { token, authentication } }) => ({
    id: name,
    taskId,
    url,
    token,
    authentication,
  }));
}

/** With no id, which A2A 0.3 allows, it is the task's first. */
export async function getPush(scope: Scope, taskId: string, id?: string): Promise<TaskPushConfig> {
  const config = (await listPushes(scope, taskId)).find((one) => id === undefined || one.id === id);
  if (!config) throw new IntrayError("not_found", "This task has no such push notification config.");
  return config;
}

/** A2A 0.3 posts the whole task, so its artifacts wait for the end rather than go again with each revision. */
async function olderPosts(services: Services, task: Task, event: TaskEvent): Promise<object[]> {
  if (event.revision < task.revision) return [];
  return [
    olderTask(
      await taskView(services, task, { historyLength: 0, includeArtifacts: isFinished(task.status) }),
    ),
  ];
}

/** The posts that tell one webhook of one revision. */
export async function postsFor(
  services: Services,
  { task, event, settings }: { task: Task; event: TaskEvent; settings: PushSettings },
): Promise<{ headers: Record<string, string>; body: string }[]> {
  const { version, token, authentication } = settings;
  const headers = {
    "content-type": version === "1.0" ? "application/a2a+json" : "application/json",
    ...(token && { "x-a2a-notification-token": token }),
    ...(authentication?.credentials && {
      authorization: `${authentication.scheme} ${authentication.credentials}`,
    }),
  };
  const bodies = await (version === "1.0" ? updatesOf : olderPosts)(services, task, event);
  return bodies.map((body) => ({ headers, body: JSON.stringify(body) }));
}
