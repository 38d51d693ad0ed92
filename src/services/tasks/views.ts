import { limits, MiB } from "../../contract/limits.ts";
import type { Artifact, Part } from "../../contract/parts.ts";
import type * as view from "../../contract/task.ts";
import { metDependencies } from "../../core/chains.ts";
import { textOf } from "../../core/content.ts";
import { deadlineOf } from "../../core/deadlines.ts";
import { type AttachedFile, stateOf, type Task, type TaskApproval } from "../../core/task.ts";
import { timeOfDay } from "../../core/time.ts";
import { readTasks } from "../../store/tasks/tasks.ts";
import type { Call } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import type { Outcome } from "./writes.ts";

export function taskUrl({ url }: Services, { id }: Task): string {
  return `${url}/tasks/${id}`;
}

export function approvalView({ id, summary, status, note, decided, fileIds }: TaskApproval): view.Approval {
  return {
    id,
    summary,
    status,
    note: note ?? null,
    decided_at: decided ? isoTime(decided.at) : null,
    file_ids: fileIds,
  };
}

export function summaryView(services: Services, task: Task): view.TaskSummary {
  const { lineage, lease, report } = task;
  const time = services.clock.time();
  const deadline = deadlineOf(task, time);
  const paused = task.defaultDeadline?.pausedAt !== undefined;
  return {
    task_id: task.id,
    requester_id: task.requester.id,
    worker_id: task.worker.id,
    status: task.status,
    state: stateOf(task),
    revision: task.revision,
    title: task.title,
    note: task.note ?? null,
    progress: task.progress,
    attempt: task.attempt,
    max_attempts: task.maxAttempts,
    created_at: isoTime(task.createdAt),
    updated_at: isoTime(task.updatedAt),
    expires_at: isoTime(deadline),
    default_deadline: deadline === task.expiresAt ? undefined : paused ? "paused" : "running",
    erases_at: isoTime(services.erasureDates.of(task, deadline)),
    held: task.held,
    url: taskUrl(services, task),
    approval: task.approval && approvalView(task.approval),
    question: task.question,
    error: task.error,
    context_id: task.details.contextId,
    message_id: task.details.messageId,
    depends_on: task.dependencies?.map(({ id }) => id),
    awaits_files: task.awaitsFiles,
    parent_id: lineage?.parentId,
    begun_by: lineage && {
      mailbox_id: lineage.begunBy.id,
      label: lineage.begunBy.label,
      task_id: lineage.rootId,
    },
    follow_up_to: task.followUpTo,
    retry_of: task.retryOf,
    retried_as: task.retriedAs,
    project: task.details.project,
    merge: task.details.merge,
    branch: report?.branch,
    commit: report?.commit,
    check: report?.check,
    usage: report?.usage,
    lease_expires_at:
      lease?.until === undefined || task.held ? undefined : isoTime(timeOfDay(lease.until, time)),
    unconfirmed: task.unconfirmed,
    edited_by: task.editors,
    finished_by: task.finishedBy,
  };
}

export function fileView({ id, name, size, sha256, by }: AttachedFile): view.TaskFile {
  return { file_id: id, name, size, sha256, uploaded_by: by };
}

/** A task's request, result, comments and a page of its history are no larger than this together. */
const largestTexts = 2.5 * MiB;

/** About the most that a view of the task can take, without reading its texts. */
export function viewBytes(task: Task): number {
  const own = Math.min(task.bytes, largestTexts + task.artifactBytes);
  return metDependencies(task).reduce((sum, { bytes = limits.resultBytes }) => sum + bytes, own);
}

export async function fullView(services: Services, { share }: Call<unknown>, task: Task): Promise<view.Task> {
  await share.reserve(viewBytes(task));
  const { input, result, artifacts, comments, damaged } = await services.contents.of(task);
  const full = summaryView(services, task) as view.Task;
  const others = input.filter(({ text }) => text === undefined);
  full.request = textOf(input);
  full.parts = others.length > 0 ? others : undefined;
  full.metadata = task.details.metadata;
  full.files = task.files?.map(fileView);
  full.damaged = damaged;
  if (comments.length > 0)
    full.comments = comments.map(({ text, at, revision, role }) => ({
      text,
      created_at: isoTime(at),
      revision,
      actor: role,
    }));
  if (task.dependencies) await addDependencies(services, task, full);
  full.result = result && resultText(result);
  full.artifacts = artifacts.length > 0 ? artifacts.map(artifactView) : undefined;
  return full;
}

async function addDependencies({ store, contents }: Services, task: Task, full: view.Task): Promise<void> {
  const met = metDependencies(task);
  if (met.length === 0) return;
  // A request may hold anything that its sender knows, so it is passed on only within the sender's account.
  const own = (
    await readTasks(
      store,
      store.vault,
      met.map(({ id }) => id),
    )
  ).filter(
    ({ requester, deleted }) =>
      requester.accountId === task.worker.accountId &&
      requester.accountId === task.requester.accountId &&
      !deleted,
  );
  full.dependencies = [];
  // One at a time, so that fifty large results do not keep the database's readers from everyone else.
  for (const dependency of met) {
    const source = own.find(({ id }) => id === dependency.id);
    const [{ result, files = [], work, damaged }, asked] = await Promise.all([
      contents.outcomeOf(dependency),
      source && contents.requestOf(source),
    ]);
    full.damaged ??= damaged;
    full.dependencies.push({
      task_id: dependency.id,
      result: result && resultText(result),
      files: files.map(fileView),
      request: asked && textOf(asked),
      ...work,
    });
  }
}

export async function writtenView(
  services: Services,
  call: Call<unknown>,
  { task, appliedRevision, duplicate }: Outcome,
): Promise<view.WrittenTask> {
  const written = (await fullView(services, call, task)) as view.WrittenTask;
  written.applied_revision = appliedRevision;
  written.duplicate = duplicate;
  return written;
}

export function resultText({ text, data }: Part): string {
  return text ?? JSON.stringify(data);
}

function artifactView({ artifactId, name, parts }: Artifact): NonNullable<view.Task["artifacts"]>[number] {
  const label = name ?? artifactId;
  const url = parts.length === 1 ? parts[0]?.url : undefined;
  return url ? { label, url } : { label, parts };
}
