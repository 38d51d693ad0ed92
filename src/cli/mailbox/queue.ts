import type { Command } from "commander";
import type { QueueRecord } from "../../client/index.ts";
import { isObject } from "../../contract/json.ts";
import { nameOf, readJsonFile } from "../input.ts";
import { mistake } from "../terminal/failure.ts";
import { paint, show, toJson } from "../terminal/output.ts";
import { indent, lines, localTime, safeLine, table } from "../terminal/text.ts";
import { morePages, section } from "./describe-task.ts";
import { clientOf } from "./mailbox.ts";
import { type Fields, Request } from "./request.ts";

/** The file holds the action's arguments, bare or as `agent_profile_tasks` takes them. */
async function readArguments(file: string, action: string): Promise<Fields> {
  const written = await readJsonFile(file);
  if (!("action" in written)) return written;
  const { action: named, arguments: inner = {}, ...others } = written;
  if (named !== action) throw mistake(`${nameOf(file)} is for the action ${named}, not ${action}.`);
  if (isObject(inner) && Object.keys(others).length === 0) return inner;
  throw mistake(`${nameOf(file)}: beside action there may only be arguments, an object.`);
}

async function requestOf(command: Command, taskId?: string): Promise<Request> {
  const { file, target, ...flags } = command.opts();
  const written = file === undefined ? {} : await readArguments(file, command.name());
  return new Request(command, { ...flags, taskId, targetAgentProfileId: target }, written);
}

export async function create(_: Fields, command: Command): Promise<void> {
  const { queueCreate } = await clientOf(command);
  show(await (await requestOf(command)).keyedBy("requestKey").send(queueCreate), heading);
}

export async function list(_: Fields, command: Command): Promise<void> {
  const { queueList } = await clientOf(command);
  show(await (await requestOf(command)).send(queueList), ({ tasks, nextCursor }) => {
    const rows = tasks.map(({ taskId, state, updatedAt, name }) => [
      taskId,
      state,
      localTime(updatedAt),
      name,
    ]);
    if (rows.length === 0) return "No tasks.";
    return lines(table([["ID", "STATE", "UPDATED", "NAME"], ...rows]), morePages(nextCursor));
  });
}

export async function get(taskId: string | undefined, _: Fields, command: Command): Promise<void> {
  const { queueGet } = await clientOf(command);
  show(await (await requestOf(command, taskId)).send(queueGet), describeRecord);
}

export async function update(taskId: string | undefined, _: Fields, command: Command): Promise<void> {
  const { queueUpdate } = await clientOf(command);
  show(await (await requestOf(command, taskId)).keyedBy("requestKey").send(queueUpdate), heading);
}

export async function remove(taskId: string | undefined, _: Fields, command: Command): Promise<void> {
  const { queueDelete } = await clientOf(command);
  show(await (await requestOf(command, taskId)).keyedBy("requestKey").send(queueDelete), () => "Deleted.");
}

export async function listActions(_: Fields, command: Command): Promise<void> {
  const { queueActionsList } = await clientOf(command);
  show(await (await requestOf(command)).send(queueActionsList), ({ actions }) =>
    table(actions.map(({ name, reason }) => [name, reason ?? "available"])),
  );
}

function heading({ name, state, taskId, revision }: QueueRecord): string {
  return lines(
    `${paint("bold", safeLine(name))}  ${paint("cyan", safeLine(state))}`,
    safeLine(`Task ${taskId}, revision ${revision}.`),
  );
}

function describeRecord(record: QueueRecord): string {
  const { description, approval, result, error, history } = record;
  const rows = history.map(({ revision, at, state, message }) => [
    revision,
    localTime(at),
    state,
    message ?? "",
  ]);
  return lines(
    heading(record),
    section("Description", description),
    section(`Proposal (${approval?.status})`, approval?.summary),
    section("Result", result === undefined || typeof result === "string" ? result : toJson(result)),
    section("Error", error?.message),
    `\n${paint("bold", "History")}\n${indent(table(rows))}`,
  );
}
