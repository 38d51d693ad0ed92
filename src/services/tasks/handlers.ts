import type { Input } from "../../contract/catalogue.ts";
import { invalidArgument } from "../../contract/errors.ts";
import { isFinished } from "../../contract/statuses.ts";
import type { TaskPage, TaskWithHistory, WrittenTask } from "../../contract/task.ts";
import type { Command } from "../../core/commands.ts";
import type { Participant } from "../../core/task.ts";
import { mailboxIdsOf } from "../../store/mailboxes/mailboxes.ts";
import { lastFinishedTasks } from "../../store/tasks/recent-tasks.ts";
import type { TaskSearch } from "../../store/tasks/task-lists.ts";
import type { Caller, Handlers } from "../calls/call.ts";
import { ownedMailbox } from "../mailboxes/mailboxes.ts";
import type { Services } from "../services.ts";
import { claimTask } from "./claims.ts";
import { createTask } from "./create.ts";
import { historyView } from "./history.ts";
import { pageOfTasks, watchTask } from "./reads.ts";
import { relatedTasks } from "./related.ts";
import { checkBelongs, updateCommand } from "./updates.ts";
import { fullView, summaryView, writtenView } from "./views.ts";
import { commandTask, requestKey } from "./writes.ts";

async function create(
  services: Services,
  actor: Caller,
  requester: Participant,
  input: Input<"create_task">,
): Promise<WrittenTask> {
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
    },
    ties: { dependsOn: input.depends_on, parentId: input.parent_id, followUpTo: input.follow_up_to },
    spent: requestKey(services, actor, request_key, ["create", input]),
  });
  return writtenView(services, outcome);
}

export async function change(
  services: Services,
  actor: Caller,
  input: { task_id: string; request_key?: string },
  command: Command,
): Promise<WrittenTask> {
  const { task_id, request_key } = input;
  const spent = request_key ? requestKey(services, actor, request_key, [command.action, input]) : undefined;
  return writtenView(services, await commandTask(services, { actor, taskId: task_id, command, spent }));
}

async function list(services: Services, search: TaskSearch): Promise<TaskPage> {
  const { tasks, next } = await pageOfTasks(services, search);
  return { tasks: tasks.map((task) => summaryView(services, task)), next_cursor: next };
}

export const taskHandlers = {
  create_task: (services, input, { caller }) => create(services, caller, caller, input),

  create_task_from: async (services, input, { caller }) =>
    create(services, caller, await ownedMailbox(services.store, caller.id, input.mailbox_id), input),

  list_tasks: (services, { status, ...paging }, { caller }) =>
    list(services, { ...paging, mailboxes: [caller.id], statuses: status && [status] }),

  async list_account_tasks(services, { mailbox_id, ...search }, { caller }) {
    const mailboxes = mailbox_id
      ? [(await ownedMailbox(services.store, caller.id, mailbox_id)).id]
      : await mailboxIdsOf(services.store, caller.id);
    return list(services, { ...search, mailboxes });
  },

  async list_finished_tasks(services, { limit }, { caller }) {
    const tasks = await lastFinishedTasks(
      services.store,
      await mailboxIdsOf(services.store, caller.id),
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
    const full = (await fullView(services, task)) as TaskWithHistory;
    full.events = await historyView(services, task, await services.contents.of(task), before_revision);
    return full;
  },

  async list_related_tasks(services, { task_id }, { caller }) {
    const { tasks, truncated } = await relatedTasks(services, caller, task_id);
    return { tasks: tasks.map((task) => summaryView(services, task)), truncated };
  },

  update_task: async (services, input, { caller }) =>
    change(services, caller, input, updateCommand(input, services.clock.now())),

  cancel_task: (services, input, { caller }) =>
    change(services, caller, input, { action: "cancel", revision: input.revision, note: input.note }),

  answer_task: (services, input, { caller }) =>
    change(services, caller, input, { action: "answer", revision: input.revision, note: input.answer }),

  renew_lease: (services, input, { caller }) =>
    change(services, caller, input, { action: "renew", attempt: input.attempt }),

  async steer_task(services, input, { caller }) {
    const { action, revision, note, expires_at } = input;
    checkBelongs("expires_at", expires_at, action, ["extend"]);
    if (action === "extend" && expires_at === undefined)
      throw invalidArgument("expires_at", "is required with extend.");
    return change(services, caller, input, { action, revision, note, expiresAt: expires_at });
  },

  claim_task: claimTask,
} satisfies Partial<Handlers>;
