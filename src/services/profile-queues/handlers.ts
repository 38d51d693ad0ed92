import { catalogue, type Output } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import { queueActions } from "../../contract/operations/profile-queues.ts";
import { inputJsonSchema, parse } from "../../contract/parse.ts";
import { queueRefusal, taskNotFound } from "../../core/access.ts";
import type { Command } from "../../core/commands.ts";
import { type Actor, type Participant, stateOf, type Task } from "../../core/task.ts";
import type { Batch } from "../../store/commits/batch.ts";
import type { Connection } from "../../store/engines/engine.ts";
import type { RequestKey } from "../../store/tasks/events.ts";
import type { Agent, Call } from "../calls/call.ts";
import type { Handler, Handlers } from "../calls/handler.ts";
import { ownedMailbox } from "../mailboxes/mailboxes.ts";
import type { Services } from "../services.ts";
import { createTask } from "../tasks/create.ts";
import { pageOfTasks, readTask } from "../tasks/reads.ts";
import { commandTask, currentTask, keyOfRequest, type Outcome } from "../tasks/writes.ts";
import { isoTime } from "../time/iso-time.ts";
import { queueRecord } from "./record.ts";
import { queueCommand } from "./updates.ts";

interface Addressed {
  targetAgentProfileId?: string;
  requestKey?: string;
}

function isOwnQueue(caller: Agent, { targetAgentProfileId = caller.id }: Addressed): boolean {
  return targetAgentProfileId === caller.id;
}

function actorFor(caller: Agent, input: Addressed): Actor {
  return isOwnQueue(caller, input) ? caller : { ...caller, orchestrating: true };
}

function checkPermitted({ plans }: Services, caller: Agent, input: Addressed): void {
  const refusal = queueRefusal(
    plans[caller.plan],
    caller.permissions,
    isOwnQueue(caller, input) ? ["task_manage"] : ["task_manage", "task_orchestrate"],
  );
  if (refusal) throw refusal;
}

/** The mailbox whose queue the call is for, if the caller may use it. */
async function openQueue(
  services: Services,
  source: Connection | Batch,
  caller: Agent,
  input: Addressed,
): Promise<Participant> {
  checkPermitted(services, caller, input);
  if (isOwnQueue(caller, input)) return caller;
  return ownedMailbox(source, caller.accountId, input.targetAgentProfileId as string);
}

function onQueue(queue: Participant, task: Task): Task {
  if (task.worker.id !== queue.id || task.deleted) throw taskNotFound();
  return task;
}

function keyOf(services: Services, caller: Agent, action: string, input: Addressed): RequestKey | undefined {
  return input.requestKey
    ? keyOfRequest(services, caller, input.requestKey, [`queue ${action}`, input])
    : undefined;
}

function change(
  services: Services,
  caller: Agent,
  input: Addressed & { taskId: string },
  command: Command,
): Promise<Outcome> {
  // Only its permissions let an orchestrator read the task, so even a repeat of an earlier request needs them.
  if (!isOwnQueue(caller, input)) checkPermitted(services, caller, input);
  return commandTask(services, {
    actor: actorFor(caller, input),
    taskId: input.taskId,
    command,
    key: keyOf(services, caller, command.action, input),
    load: async (batch, id) =>
      onQueue(await openQueue(services, batch, caller, input), await currentTask(batch, id)),
  });
}

async function writtenRecord(
  services: Services,
  call: Call,
  { task, ...receipt }: Outcome,
): Promise<Output<"queue_update">> {
  return {
    ...(await queueRecord(services, call, task)),
    appliedRevision: receipt.appliedRevision,
    duplicate: receipt.duplicate,
  };
}

const actionHandlers = {
  async queue_create(services, input, call) {
    const { caller } = call;
    const { name, description, statusMessage, startWorking, targetAgentProfileId, requestKey, ...details } =
      input;
    const outcome = await createTask(services, {
      actor: caller,
      requester: caller,
      workerId: targetAgentProfileId ?? caller.id,
      draft: {
        title: name,
        input: description === undefined ? [] : [{ text: description }],
        expiresAt: null,
        note: statusMessage,
        startWorking,
        details,
      },
      key: keyOf(services, caller, "create", input),
      reach: (batch) => openQueue(services, batch, caller, input),
    });
    return writtenRecord(services, call, outcome);
  },

  async queue_list(services, input, call) {
    const { caller } = call;
    const { state, order, cursor } = input;
    const queue = await openQueue(services, services.store, caller, input);
    const search = { mailboxes: [queue.id], state, order, after: cursor, limit: limits.queuePage };
    const { tasks, next } = await pageOfTasks(services, call, { ...search, role: "worker" });
    return {
      tasks: tasks.map((task) => ({
        taskId: task.id,
        state: stateOf(task),
        name: task.title,
        updatedAt: isoTime(task.updatedAt),
      })),
      nextCursor: next,
    };
  },

  async queue_get(services, input, call) {
    const { caller } = call;
    const queue = await openQueue(services, services.store, caller, input);
    return queueRecord(
      services,
      call,
      onQueue(queue, await readTask(services, actorFor(caller, input), input.taskId)),
    );
  },

  queue_update: async (services, input, call) =>
    writtenRecord(services, call, await change(services, call.caller, input, queueCommand(input))),

  async queue_delete(services, input, { caller }) {
    await change(services, caller, input, { action: "delete" });
    return { deleted: true };
  },

  async queue_actions_list(services, input, { caller }) {
    const refusal = await openQueue(services, services.store, caller, input).then(
      () => null,
      (error: unknown) => {
        if (error instanceof IntrayError && error.code !== "unavailable")
          return `${error.code}: ${error.message}`;
        throw error;
      },
    );
    const actions = queueActions.map((name) => {
      const { description, input: schema } = catalogue[`queue_${name}`];
      const reason = name === "actions_list" ? null : refusal;
      return { name, description, inputSchema: inputJsonSchema(schema), available: reason === null, reason };
    });
    return { actions };
  },
} satisfies Partial<Handlers>;

export const queueHandlers = {
  ...actionHandlers,
  async agent_profile_tasks(services, { action, arguments: sent }, call) {
    const name = `queue_${action}` as const;
    const handler = actionHandlers[name] as Handler<typeof name>;
    return handler(services, parse(catalogue[name].input, sent), call);
  },
} satisfies Partial<Handlers>;
