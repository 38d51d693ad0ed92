import type { Input } from "../../contract/catalogue.ts";
import { invalidArgument } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import { isFinished } from "../../contract/statuses.ts";
import type { TaskPage, TaskWithHistory, WrittenTask } from "../../contract/task.ts";
import type { Command } from "../../core/commands.ts";
import type { Participant } from "../../core/task.ts";
import { mailboxIdsOf } from "../../store/mailboxes/mailboxes.ts";
import { lastFinishedTasks } from "../../store/tasks/recent-tasks.ts";
import type { TaskSearch } from "../../store/tasks/task-lists.ts";
import type { Call, Caller } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import { ownedMailbox } from "../mailboxes/mailboxes.ts";
import type { Services } from "../services.ts";
import { claimTask } from "./claims.ts";
import { createTask } from "./create.ts";
import { historyView } from "./history.ts";
import { pageOfTasks, watchTask } from "./reads.ts";
import { mergingDependent, relatedTasks } from "./related.ts";
import { checkBelongs, updateCommand } from "./updates.ts";
import { fullView, summaryView, writtenView } from "./views.ts";
import { commandTask, keyOfRequest } from "./writes.ts";

async function create(
  services: Services,
  call: Call<Caller>,
  requester: Participant,
  input: Input<"create_task">,
): Promise<WrittenTask> {
  const actor = call.caller;
  const { recipient_id, title, request, request_key, expires_at, max_attempts, awaits_files } = input;
  const outcome = await createTask(services, {
    actor,
    requester,
    workerId: recipient_id,
    draft: {
      title,
      input: [{ text: request }],
      expiresAt: expires_at,
      maxAttempts: max_attempts,
      awaitsFiles: awaits_files,
      details: { project: input.project, merge: input.merge || undefined },
    },
    ties: { dependsOn: input.depends_on, parentId: input.parent_id, followUpTo: input.follow_up_to },
    key: keyOfRequest(services, actor, request_key, ["create", input]),
  });
  return writtenView(services, call, outcome);
}

export async function change(
  services: Services,
  call: Call<Caller>,
  input: { task_id: string; request_key?: string },
  command: Command,
): Promise<WrittenTask> {
  const actor = call.caller;
  const { task_id, request_key } = input;
  const key = request_key ? keyOfRequest(services, actor, request_key, [command.action, input]) : undefined;
  return writtenView(services, call, await commandTask(services, { actor, taskId: task_id, command, key }));
}

async function list(services: Services, call: Call, search: TaskSearch): Promise<TaskPage> {
  const { tasks, next } = await pageOfTasks(services, call, search);
  return { tasks: tasks.map((task) => summaryView(services, task)), next_cursor: next };
}

export const taskHandlers = {
  create_task: (services, input, call) => create(services, call, call.caller, input),

  create_task_from: async (services, input, call) =>
    create(services, call, await ownedMailbox(services.store, call.caller.id, input.mailbox_id), input),

  list_tasks: (services, { status, ...paging }, call) =>
    list(services, call, { ...paging, mailboxes: [call.caller.id], statuses: status && [status] }),

  async list_account_tasks(services, { mailbox_id, ...search }, call) {
    const mailboxes = mailbox_id
      ? [(await ownedMailbox(services.store, call.caller.id, mailbox_id)).id]
      : await mailboxIdsOf(services.store, call.caller.id);
    return list(services, call, { ...search, mailboxes });
  },

  async list_finished_tasks(services, { limit }, call) {
    await call.share.reserve(limits.pageBytes);
    const tasks = await lastFinishedTasks(
      services.store,
      await mailboxIdsOf(services.store, call.caller.id),
      limit,
    );
    return { tasks: tasks.map((task) => summaryView(services, task)) };
  },

  async get_task(services, { task_id, after_revision, wait_seconds, before_revision }, call) {
    // With no revision named, wait for the next one.
    let seen = after_revision;
    const task = await watchTask(services, call, {
      id: task_id,
      seconds: wait_seconds,
      isNews({ revision, status }) {
        seen ??= revision;
        return revision > seen || isFinished(status);
      },
    });
    const full = (await fullView(services, call, task)) as TaskWithHistory;
    full.events = await historyView(services, task, await services.contents.of(task), before_revision);
    if (full.merge && !isFinished(task.status)) full.merged_by = await mergingDependent(services, task);
    return full;
  },

  async list_related_tasks(services, { task_id }, call) {
    const { tasks, truncated } = await relatedTasks(services, call, task_id);
    return { tasks: tasks.map((task) => summaryView(services, task)), truncated };
  },

  update_task: async (services, input, call) =>
    change(services, call, input, updateCommand(input, services.clock.now())),

  cancel_task: (services, input, call) =>
    change(services, call, input, { action: "cancel", revision: input.revision, note: input.note }),

  answer_task: (services, input, call) =>
    change(services, call, input, { action: "answer", revision: input.revision, note: input.answer }),

  comment_on_task: (services, input, call) =>
    change(services, call, input, { action: "comment", note: input.text }),

  renew_lease: (services, input, call) =>
    change(services, call, input, { action: "renew", attempt: input.attempt }),

  async steer_task(services, input, call) {
    const { action, revision, note, expires_at } = input;
    checkBelongs("expires_at", expires_at, action, ["extend"]);
    if (action === "extend" && expires_at === undefined)
      throw invalidArgument("expires_at", "is required with extend.");
    return change(services, call, input, { action, revision, note, expiresAt: expires_at });
  },

  claim_task: claimTask,
} satisfies Partial<Handlers>;
