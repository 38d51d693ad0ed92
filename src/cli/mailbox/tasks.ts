import type { Command } from "commander";
import type { Client } from "../../client/index.ts";
import type { WrittenTask } from "../../contract/task.ts";
import { readTextFile } from "../input.ts";
import { mistake } from "../terminal/failure.ts";
import { show, tell } from "../terminal/output.ts";
import type { Attachments, Target } from "./attachments.ts";
import { describeTask, describeTasks, describeWrite } from "./describe-task.ts";
import { clientOf, idOf, labelsFor } from "./mailbox.ts";
import { type Fields, Request, snakeCased } from "./request.ts";
import { waitForTask } from "./wait.ts";

interface CreateFlags {
  to?: string;
  request?: string;
  requestFile?: string;
  parent?: string;
  attach?: string[];
  wait?: boolean;
}

interface UpdateFlags {
  result?: string;
  resultFile?: string;
  attach?: string[];
  link?: object[];
  option?: string[];
}

export async function create(
  { to, requestFile, parent, attach, wait, ...flags }: CreateFlags,
  command: Command,
): Promise<void> {
  const client = await clientOf(command);
  const attachments = attach && (await attachmentsOf(attach));
  const request = await Request.read(command, {
    ...snakeCased(flags),
    parent_id: parent,
    awaits_files: attach?.length,
    recipient_id: to && (await idOf(client, to)),
    request: requestFile ? await readTextFile(requestFile) : flags.request,
  });
  let task = await request.keyedBy("request_key").send(client.createTask);
  if (attachments) task = await attachments.release(client, task);
  if (!wait) return show(task, describeWrite);
  tell(`Sent task ${task.task_id}.`);
  await waitForTask(client, task.task_id);
}

export async function list({ cursor, ...flags }: Fields, command: Command): Promise<void> {
  const client = await clientOf(command);
  const page = await new Request(command, { ...flags, after: cursor }).send(client.listTasks);
  const labels = await labelsFor(client);
  show(page, () => describeTasks(page, labels));
}

export async function get(task_id: string, flags: Fields, command: Command): Promise<void> {
  const client = await clientOf(command);
  const task = await new Request(command, { ...snakeCased(flags), task_id }).send(client.getTask);
  const labels = await labelsFor(client);
  show(task, () => describeTask(task, labels));
}

export async function wait(task_id: string, flags: { timeout?: number }, command: Command): Promise<void> {
  await waitForTask(await clientOf(command), task_id, flags.timeout);
}

export async function claim({ from, ...flags }: { from?: string[] }, command: Command): Promise<void> {
  const client = await clientOf(command);
  const request = await Request.read(command, {
    ...snakeCased(flags),
    from: from && (await Promise.all(from.map((name) => idOf(client, name)))),
  });
  const reply = await request.keyedBy("request_key").send(client.claimTask);
  const labels = await labelsFor(client);
  show(reply, ({ task }) => (task ? describeTask(task, labels) : "No task is waiting."));
}

export async function update(
  task_id: string | undefined,
  { resultFile, attach, link, option, ...flags }: UpdateFlags,
  command: Command,
): Promise<void> {
  const result = resultFile ? await readTextFile(resultFile) : flags.result;
  const typed = { ...snakeCased(flags), task_id, result, artifacts: link, options: option };
  await change(command, "updateTask", typed, attach && (await attachmentsOf(attach)));
}

export function cancel(task_id: string | undefined, flags: Fields, command: Command): Promise<void> {
  return change(command, "cancelTask", { ...snakeCased(flags), task_id });
}

export function answer(
  task_id: string | undefined,
  answer: string | undefined,
  flags: Fields,
  command: Command,
): Promise<void> {
  return change(command, "answerTask", { ...snakeCased(flags), task_id, answer });
}

export function comment(
  task_id: string | undefined,
  text: string | undefined,
  flags: Fields,
  command: Command,
): Promise<void> {
  return sendKeyed(command, "commentOnTask", { ...snakeCased(flags), task_id, text });
}

export function retry(task_id: string | undefined, flags: Fields, command: Command): Promise<void> {
  return sendKeyed(command, "retryTask", { ...snakeCased(flags), task_id });
}

async function sendKeyed(
  command: Command,
  method: "commentOnTask" | "retryTask",
  typed: Fields,
): Promise<void> {
  const [client, request] = [await clientOf(command), await Request.read(command, typed)];
  show(await request.keyedBy("request_key").send<WrittenTask>(client[method]), describeWrite);
}

export async function renew(task_id: string, flags: Fields, command: Command): Promise<void> {
  const client = await clientOf(command);
  show(await new Request(command, { ...flags, task_id }).send(client.renewLease), describeWrite);
}

async function change(
  command: Command,
  method: "updateTask" | "cancelTask" | "answerTask",
  typed: Fields,
  attachments?: Attachments,
): Promise<void> {
  const client = await clientOf(command);
  const request = await Request.read(command, typed);
  await chooseRevision(client, request);
  // Files go first, since an approval must cover them and a finished task takes none.
  if (attachments) await request.send((target: Target) => attachments.send(client, target));
  show(await request.keyedBy("request_key").send<WrittenTask>(client[method]), describeWrite);
}

async function attachmentsOf(paths: string[]): Promise<Attachments> {
  return (await import("./attachments.ts")).Attachments.open(paths);
}

async function chooseRevision(client: Client, request: Request): Promise<void> {
  if (request.has("revision")) return;
  // The latest revision would differ on a retry, and the key would then be refused instead of recognised.
  if (request.has("request_key")) {
    throw mistake("A request key needs its revision, so that a retry is the same request. Add --revision.");
  }
  const { revision } = await request.send(({ task_id }: { task_id: string }) => client.getTask({ task_id }));
  request.choose("revision", revision);
}
