import { idPattern } from "../../contract/ids.ts";
import { taskNotFound } from "../../core/access.ts";
import type { Task } from "../../core/task.ts";
import type { Agent, Call } from "../../services/calls/call.ts";
import { readBytes } from "../../services/calls/capacity.ts";
import type { TaskWebhooks } from "../../services/deliveries/task-webhooks.ts";
import type { Services } from "../../services/services.ts";
import { readTask } from "../../services/tasks/reads.ts";
import type { PushConfig } from "./requests.ts";
import type { Version } from "./wire.ts";

/** What is kept with a webhook, beside its name and address. */
export interface PushSettings extends Pick<PushConfig, "token" | "authentication"> {
  version: Version;
}

export type Pushes = TaskWebhooks<PushSettings>;

/** One call to one mailbox's A2A address. */
export interface Scope {
  services: Services;
  pushes: Pushes;
  call: Call<Agent>;
  /** The mailbox that is being called, and so the worker of every task in reach. */
  mailboxId: string;
  version: Version;
}

export function checkTaskId(id: string): string {
  if (!idPattern.test(id)) throw taskNotFound();
  return id;
}

/** Each mailbox is an agent of its own, which knows nothing of another's tasks. */
export function inScope({ mailboxId }: Scope, task: Task): Task {
  if (task.worker.id !== mailboxId) throw taskNotFound();
  return task;
}

export async function taskInScope(scope: Scope, id: string): Promise<Task> {
  await scope.call.share.reserve(readBytes);
  return inScope(scope, await readTask(scope.services, scope.call.caller, checkTaskId(id)));
}
