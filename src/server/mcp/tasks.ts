import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  type ServerExtensionContext,
} from "@modelcontextprotocol/server";
import {
  type DetailedTask,
  type Task as Handle,
  TASKS_EXTENSION_ID,
  type TaskStore,
  TasksExtension,
} from "@modelcontextprotocol/server/ext/tasks";
import { IntrayError } from "../../contract/errors.ts";
import { idPattern } from "../../contract/ids.ts";
import { SECOND } from "../../contract/limits.ts";
import { isFinished, statusTable } from "../../contract/statuses.ts";
import { deadlineOf } from "../../core/deadlines.ts";
import type { Task } from "../../core/task.ts";
import type { Agent, Call } from "../../services/calls/call.ts";
import { admit, perform, refusalFor } from "../../services/calls/perform.ts";
import type { Services } from "../../services/services.ts";
import { readTask } from "../../services/tasks/reads.ts";
import { fullView, taskUrl } from "../../services/tasks/views.ts";
import { commandTask } from "../../services/tasks/writes.ts";
import { isoTime } from "../../services/time/iso-time.ts";
import { presentNote, statusText } from "../status-text.ts";
import { toolResult } from "./tools.ts";

const pollIntervalMs = 2 * SECOND;

function statusMessage(task: Task, url: string): string {
  const { status, question } = task;
  const note = presentNote(task);
  if (status !== "awaiting_input") return statusText(status, note, url) ?? statusTable[status].label;
  const options = question?.options.map((option) => `\n- ${option}`).join("") ?? "";
  return `The worker has a question. Answer it with answer_task (revision ${task.revision}) or at ${url}\n\n${note}${options}`;
}

/** Never `input_required`, because an unattended client cancels a task that asks it for input. */
function handleOf(services: Services, task: Task): Handle {
  const { id, status, createdAt } = task;
  const erasesAt = services.erasureDates.of(task, deadlineOf(task, services.clock.time()));
  const ending = status === "cancelled" ? "cancelled" : "completed";
  return {
    taskId: id,
    status: isFinished(status) ? ending : "working",
    statusMessage: statusMessage(task, taskUrl(services, task)),
    createdAt: isoTime(createdAt),
    lastUpdatedAt: isoTime(task.updatedAt),
    ttlMs: erasesAt === null ? null : erasesAt - createdAt,
    pollIntervalMs,
  };
}

/** MCP keeps `failed` for faults of the protocol, so work that failed is a result that is an error. */
async function resultOf(services: Services, call: Call, task: Task): Promise<CallToolResult> {
  const result = toolResult(await fullView(services, call, task));
  return task.status === "completed" ? result : { ...result, isError: true };
}

/** The SDK's idea of a task store, as a view of the caller's tasks. */
function storeFor(services: Services, call: Call<Agent>): TaskStore {
  const { caller } = call;

  /** Undefined if there is no such task. */
  async function withTask<Result>(
    id: string,
    act: (id: string) => Promise<Result>,
  ): Promise<Result | undefined> {
    try {
      admit(services, "agent", caller);
      return idPattern.test(id) ? await act(id) : undefined;
    } catch (error) {
      const refusal = refusalFor(services, error);
      if (refusal.code === "task_not_found") return undefined;
      const code = refusal.code === "forbidden" ? "InvalidParams" : "InternalError";
      throw new ProtocolError(ProtocolErrorCode[code], refusal.message, refusal.toJSON().error);
    }
  }

  async function get(id: string): Promise<DetailedTask> {
    const task = await readTask(services, caller, id);
    const handle = handleOf(services, task);
    const result = handle.status === "completed" ? await resultOf(services, call, task) : undefined;
    return { ...handle, result } as DetailedTask;
  }

  async function cancel(taskId: string): Promise<true> {
    try {
      await commandTask(services, { actor: caller, taskId, command: { action: "cancel" } });
    } catch (error) {
      // In MCP, a cancellation that comes too late is acknowledged like any other.
      const code = error instanceof IntrayError && error.code;
      if (code !== "task_already_finished" && code !== "task_expired") throw error;
    }
    return true;
  }

  return {
    async create({ context: sent }) {
      const { task_id } = await perform(services, "create_task", sent, call);
      return handleOf(services, await readTask(services, caller, task_id));
    },
    get: (id) => withTask(id, get),
    cancel: async (id) => (await withTask(id, cancel)) ?? false,
    // No task asks for input this way, and responses to nothing are to be ignored.
    update: async (id) => (await withTask(id, () => readTask(services, caller, id))) !== undefined,
  };
}

/** Adds `tasks/get`, `tasks/update` and `tasks/cancel`. */
export function addTasks(server: Server, services: Services, call: Call<Agent>): TasksExtension {
  const extension = new TasksExtension(storeFor(services, call));
  server.registerCapabilities({ extensions: { [TASKS_EXTENSION_ID]: {} } });
  // The low-level server takes no extensions, but it has the two methods that this one calls.
  extension.setup(
    server as Pick<ServerExtensionContext, "setRequestHandler" | "use"> as ServerExtensionContext,
  );
  return extension;
}
