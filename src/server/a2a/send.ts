import { ContentTypeNotSupportedError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { invalidArgument } from "../../contract/errors.ts";
import { KiB, limits } from "../../contract/limits.ts";
import type { Part } from "../../contract/parts.ts";
import { canRead, taskNotFound } from "../../core/access.ts";
import { textOf } from "../../core/content.ts";
import type { Task } from "../../core/task.ts";
import { createTask } from "../../services/tasks/create.ts";
import { resultText } from "../../services/tasks/views.ts";
import type { RequestKey } from "../../services/tasks/writes.ts";
import { commandTask, currentTask, keyOfRequest, type Outcome } from "../../services/tasks/writes.ts";
import { ifStateForbids } from "./errors.ts";
import { setPush } from "./push.ts";
import type { Request } from "./requests.ts";
import { checkTaskId, inScope, type Scope } from "./scope.ts";
import { contextOf } from "./views.ts";

type Send = Request<"send">;

/** A2A tasks have no title, so it is the start of the request. */
function titleOf(parts: Part[]): string {
  const firstLine = /\S.{0,99}/u.exec(textOf(parts))?.[0].trimEnd();
  return firstLine ?? parts.find(({ filename }) => filename)?.filename ?? "Request without text";
}

function create(scope: Scope, { message, metadata }: Send, key: RequestKey): Promise<Outcome> {
  const { caller } = scope.call;
  const { parts, messageId, contextId } = message;
  const details = {
    messageId,
    contextId,
    metadata: metadata ? { ...metadata, ...message.metadata } : message.metadata,
  };
  return createTask(scope.services, {
    actor: caller,
    requester: caller,
    workerId: scope.mailboxId,
    draft: { title: titleOf(parts), input: parts, details },
    key,
  });
}

function textIn(parts: Part[]): string {
  if (parts.some(({ url, raw }) => url !== undefined || raw !== undefined)) {
    throw new ContentTypeNotSupportedError(
      "A message to an existing task may hold text and data, but no file.",
    );
  }
  const text = parts.map(resultText).join("\n");
  if (Buffer.byteLength(text) <= limits.noteBytes) return text;
  throw invalidArgument(
    "message.parts",
    `may hold at most ${limits.noteBytes / KiB} KiB in a message to an existing task.`,
  );
}

/** The answer to the task's question if it has one open, and otherwise a comment. Neither approves anything. */
function addToTask(scope: Scope, taskId: string, { message }: Send, key: RequestKey): Promise<Outcome> {
  const { caller } = scope.call;
  const note = textIn(message.parts);
  return commandTask(scope.services, {
    actor: caller,
    taskId: checkTaskId(taskId),
    command: ({ status }) => ({ action: status === "awaiting_input" ? "answer" : "comment", note }),
    key,
    async load(batch, id) {
      const task = inScope(scope, await currentTask(batch, id));
      if (!canRead(caller, task)) throw taskNotFound();
      if (message.contextId === undefined || message.contextId === contextOf(task)) return task;
      throw invalidArgument("message.contextId", "is not that task's context. Leave it out.");
    },
  }).catch(ifStateForbids(UnsupportedOperationError, "For new work, leave taskId out."));
}

/** Makes a task of a message, or adds it to the task that it names. Gives the task as that left it. */
export async function receive(scope: Scope, send: Send): Promise<Task> {
  const { services, pushes, call, mailboxId } = scope;
  const { message, metadata, configuration } = send;
  const push = configuration?.taskPushNotificationConfig;
  if (push) pushes.check(push.url);

  // A client may send one message to several agents, and means a task for each.
  const key = keyOfRequest(services, call.caller, `a2a ${mailboxId} ${message.messageId}`, [
    message,
    metadata,
  ]);
  const { task, appliedRevision } = await (message.taskId
    ? addToTask(scope, message.taskId, send, key)
    : create(scope, send, key));
  // Named after the revision, so that a retry sets the same config again rather than a second one.
  if (push)
    await setPush(
      scope,
      task.id,
      { ...push, id: push.id ?? `${task.id}-${appliedRevision}` },
      appliedRevision,
    );
  return task;
}
