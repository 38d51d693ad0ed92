import { type Status, statusTable } from "../../contract/statuses.ts";
import type { Task, TaskEvent, TaskPage, TaskSummary, WrittenTask } from "../../contract/task.ts";
import { paint, type Style } from "../terminal/output.ts";
import { byteSize, indent, lines, localTime, quoted, safe, safeLine, table } from "../terminal/text.ts";
import type { Labels } from "./mailbox.ts";

const colours: Partial<Record<Status, Style>> = {
  completed: "green",
  failed: "red",
  rejected: "red",
  expired: "red",
  interrupted: "red",
  awaiting_approval: "yellow",
  awaiting_input: "yellow",
};

export function describeStatus({ status, progress, unconfirmed }: TaskSummary): string {
  const { label } = statusTable[status];
  if (unconfirmed) return `${label} (its worker did not confirm)`;
  return status === "working" && progress > 0 ? `${label}, ${progress}%` : label;
}

function heading(task: TaskSummary): string {
  return `${paint("bold", safeLine(task.title))}  ${paint(colours[task.status] ?? "cyan", describeStatus(task))}`;
}

/** A heading of ours over someone else's text. */
export function section(title: string, text: string | null | undefined): string | undefined {
  return text ? `\n${paint("bold", title)}\n${quoted(text)}` : undefined;
}

/** What the task waits for, and who can supply it. */
export function nextStep({ status, task_id, revision, url }: TaskSummary): string | undefined {
  const steps: Partial<Record<Status, string>> = {
    awaiting_approval: `The requester's owner decides at ${url}`,
    awaiting_input: `Answer with: intray mailbox task answer ${task_id} "..." --revision ${revision}`,
    interrupted: `The requester's owner can run it again or give up at ${url}`,
  };
  return steps[status] && safeLine(steps[status]);
}

export function describeWrite(task: WrittenTask): string {
  const repeated = task.duplicate ? ` This was already done, at revision ${task.applied_revision}.` : "";
  return lines(
    heading(task),
    safeLine(`Task ${task.task_id}, revision ${task.revision}.${repeated}`),
    nextStep(task) ?? paint("dim", safeLine(task.url)),
  );
}

/** What a task holds besides its text. */
export function describeOutputs({ task_id, artifacts = [], files = [] }: Task): (string | undefined)[] {
  return [
    section("Artifacts", table(artifacts.map(({ label, url }) => [label, url ?? "(add --json to see it)"]))),
    section(
      safeLine(`Files (intray mailbox task download ${task_id})`),
      table(files.map(({ name, size }) => [name, byteSize(size)])),
    ),
  ];
}

export function describeTask(task: Task & { events?: TaskEvent[] }, labels: Labels): string {
  const { approval, question, events } = task;
  const attempt = task.attempt > 1 ? `, attempt ${task.attempt}` : "";
  const step = nextStep(task);
  return lines(
    heading(task),
    table([
      ["Task", `${task.task_id}, revision ${task.revision}${attempt}`],
      ["From", labels(task.requester_id)],
      ["To", labels(task.worker_id)],
      ["Deadline", deadlineOf(task)],
      ...(task.erases_at ? [["Erased", localTime(task.erases_at)]] : []),
      ...(task.held ? [["Held", "after a restore, until its owner releases it"]] : []),
      ["Page", task.url],
      ...(task.depends_on ?? []).map((id) => ["Depends on", id]),
      ...(task.parent_id ? [["Part of", task.parent_id]] : []),
      ...(task.follow_up_to ? [["Follows", task.follow_up_to]] : []),
      ...workRows(task),
    ]),
    section("Request", task.request),
    ...(task.dependencies ?? []).map(({ task_id, result }) =>
      section(safeLine(`Result of ${task_id}`), result),
    ),
    ...(task.comments ?? []).map(({ actor, text }) => section(`Comment from the ${actor}`, text)),
    section(`Proposal (${approval?.status})`, approval?.summary),
    section("With the decision", approval?.note),
    section("Question", question && lines(question.text, ...question.options.map((option) => `- ${option}`))),
    section("Answer", question?.answer),
    section("Result", task.result),
    section("Error", task.error?.message),
    ...describeOutputs(task),
    events && `\n${paint("bold", "History")}\n${indent(table(events.map(eventRow)))}`,
    step && `\n${step}`,
  );
}

function workRows({ retry_of, retried_as, project, branch, check, usage = {} }: Task): string[][] {
  const { input_tokens, output_tokens, cost_usd } = usage;
  const used = [
    input_tokens !== undefined && `${input_tokens} tokens in`,
    output_tokens !== undefined && `${output_tokens} tokens out`,
    cost_usd !== undefined && `$${cost_usd.toFixed(4)}`,
  ];
  return Object.entries({
    "Retry of": retry_of,
    "Retried as": retried_as,
    Project: project,
    Branch: branch,
    Check: check && `${check.status}: ${check.command}`,
    Used: used.filter(Boolean).join(", "),
  }).filter((row): row is [string, string] => Boolean(row[1]));
}

function eventRow({ revision, created_at, actor, action, note }: TaskEvent): string[] {
  const text = safe(note ?? "");
  const gist = text.length > 60 ? `${text.slice(0, 59)}…` : text;
  return [String(revision), localTime(created_at), actor, action, gist];
}

export function describeTasks({ tasks, next_cursor }: TaskPage, labels: Labels): string {
  if (tasks.length === 0) return "No tasks.";
  const rows = tasks.map((task) => [
    task.task_id,
    describeStatus(task),
    labels(task.requester_id),
    labels(task.worker_id),
    task.title,
  ]);
  return lines(table([["ID", "STATUS", "FROM", "TO", "TITLE"], ...rows]), morePages(next_cursor));
}

export function morePages(cursor: string | null): string | null {
  return cursor && safe(`\nThere are more. Add --cursor ${cursor}`);
}

function deadlineOf({ expires_at, default_deadline }: Task): string {
  if (default_deadline === "paused") return "paused while it waits";
  return expires_at ? localTime(expires_at) : "none";
}
