import { SECOND } from "../contract/limits.ts";
import { isFinished, type Role, type Status } from "../contract/statuses.ts";
import type { TaskError, Usage } from "../contract/task.ts";
import type { Command } from "./commands.ts";
import { deadlineOf, withDeadlineClock } from "./deadlines.ts";
import type { Report, Task, TaskApproval } from "./task.ts";
import type { Time } from "./time.ts";

/** A command that has passed every guard. */
export interface Step {
  command: Command;
  to: Status;
  role: Role;
  actorId: string | null;
  /** The time that history gives it. */
  at: number;
  time: Time;
}

/** The task's next revision. */
export function advance(before: Task, step: Step): Task {
  const { command, to, at } = step;
  const task: Task = {
    ...before,
    status: to,
    revision: before.revision + 1,
    updatedAt: at,
    progress: to === "completed" ? 100 : (command.progress ?? before.progress),
    // A note describes the status that it came with.
    note:
      (command.action === "comment" ? undefined : command.note) ??
      (to === before.status ? before.note : undefined),
    expiresAt: command.expiresAt ?? before.expiresAt,
    defaultDeadline: command.expiresAt === undefined ? before.defaultDeadline : undefined,
    approval: nextApproval(before, step),
    lease: nextLease(before, step),
  };
  if (task.lease) task.leased = true;
  if (task.approval) task.frozen = true;
  if (task.approval?.status === "approved" || task.approval?.status === "declined") {
    task.lastDecision = task.approval.status;
  }
  updateQuestion(task, step);
  if (command.action === "edit") edit(task, step);
  if (command.action === "comment") task.comments = (before.comments ?? 0) + 1;
  if (command.report) task.report = nextReport(before.report, command.report);
  task.uploadsSince = undefined;
  if (command.file) attach(task, before, command.file, step);
  if (to === "submitted" && before.status !== "submitted" && before.status !== "blocked") beginAttempt(task);
  if (isFinished(to)) finish(task, before.status, step);
  return withDeadlineClock(task, step.time);
}

/** Whether the attempt's last approval was declined. Optional ones count neither way. */
export function lacksDeclinedStep(approval?: TaskApproval): boolean {
  return approval?.optional ? approval.followsDecline === true : approval?.status === "declined";
}

function nextApproval(
  { approval, revision, files }: Task,
  { command, to, at }: Step,
): TaskApproval | undefined {
  const { action, approvalId, note } = command;
  if (action === "request_approval") {
    return {
      id: approvalId as string,
      summary: note as string,
      status: "pending",
      askedAt: at,
      fileIds: files?.map(({ id }) => id),
      optional: command.optional || undefined,
      followsDecline: (command.optional && lacksDeclinedStep(approval)) || undefined,
    };
  }
  if (approval?.status !== "pending" || to === "awaiting_approval") return approval;
  if (action !== "approve" && action !== "decline") return { ...approval, status: "withdrawn" };
  const status = action === "approve" ? "approved" : "declined";
  return { ...approval, status, note, decided: { revision: revision + 1, at } };
}

/** A lease runs only while the worker is expected to be working, and each of the worker's writes renews it. */
export function nextLease({ lease }: Task, { command, to, role, time }: Step): Task["lease"] {
  const seconds = command.leaseSeconds ?? lease?.seconds;
  if (seconds === undefined) return undefined;
  if (to !== "working" && to !== "cancel_requested") return { seconds };
  const runsOn = role !== "worker" && lease?.until !== undefined;
  return runsOn ? lease : { seconds, until: time.uptime + seconds * SECOND };
}

/** Usage never falls. A check is dropped once the work has moved on to a commit that it did not run on. */
function nextReport(before: Report = {}, sent: Report): Report {
  const { branch = before.branch, commit = before.commit } = sent;
  const check = sent.check ?? (commit === (before.check?.commit ?? before.commit) ? before.check : undefined);
  const usage = (before.usage ?? sent.usage) && { ...before.usage };
  for (const [name, figure] of Object.entries(sent.usage ?? {}) as [keyof Usage, number][])
    if (usage && figure !== undefined) usage[name] = Math.max(figure, usage[name] ?? 0);
  return { branch, commit, check, usage };
}

function updateQuestion(task: Task, { command, to }: Step): void {
  const { action, note, options, state } = command;
  if (action === "answer" && task.question) task.question = { ...task.question, answer: note as string };
  if (to !== "awaiting_input") {
    task.authRequired = undefined;
  } else if (action === "request_input" || action === "transition") {
    task.question = { text: note ?? "", options: options ?? [], answer: null };
    task.authRequired = state === "auth-required" || undefined;
  }
}

function edit(task: Task, { command, actorId }: Step): void {
  const { title, input, details } = command;
  task.details = { ...task.details, ...details };
  if (title !== undefined) {
    task.earlierTitles = [...(task.earlierTitles ?? []), { title: task.title, until: task.revision }];
    task.title = title;
  }
  if (title !== undefined || input) task.editors = [...new Set(task.editors).add(actorId as string)];
}

function attach(task: Task, before: Task, file: NonNullable<Command["file"]>, { role, actorId }: Step): void {
  const by = role === "worker" ? "worker" : "requester";
  task.files = [...(before.files ?? []), { ...file, by, revision: task.revision }];
  const continued = before.uploadsSince?.by === actorId;
  task.uploadsSince = continued ? before.uploadsSince : { revision: before.revision, by: actorId as string };
}

function beginAttempt(task: Task): void {
  task.attempt += 1;
  task.progress = 0;
  task.approval = undefined;
  task.question = undefined;
  task.lease = undefined;
  // The cost adds up over all attempts, but an earlier attempt's commits and checks say nothing of this one.
  task.report &&= { usage: task.report.usage };
}

const mayBeRunning: Status[] = ["working", "awaiting_approval", "interrupted", "cancel_requested"];

function finish(task: Task, from: Status, { command, to, role, actorId, time }: Step): void {
  task.expiresAt = deadlineOf(task, time);
  task.defaultDeadline = undefined;
  task.held = undefined;
  if (to === "failed" || to === "expired") task.error = errorFor(command);
  if (to === "cancelled" && role !== "worker" && mayBeRunning.includes(from)) task.unconfirmed = true;
  if (role === "orchestrator" || role === "owner") task.finishedBy = actorId as string;
}

function errorFor({ action, error, note }: Command): TaskError | undefined {
  switch (action) {
    case "expire":
      return { code: "expired", message: "The deadline passed before the task finished." };
    case "lapse":
      return {
        code: "lease_lapsed",
        message: "The worker stopped responding, with no revisions left to go on.",
      };
    case "dependency_failed":
      return { code: action, message: note as string };
    case "give_up":
      return { code: "given_up", message: note ?? "The worker stopped responding, and the owner gave up." };
    default:
      return error ?? { code: "failed", message: note ?? "The worker gave no reason." };
  }
}
