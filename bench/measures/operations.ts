import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "../../src/client/index.ts";
import { fromReply, toRequest } from "../../src/client/methods.ts";
import type { OperationName } from "../../src/contract/catalogue.ts";
import { limits } from "../../src/contract/limits.ts";
import type { CredentialFile } from "../../src/contract/operations/owner.ts";
import { routes } from "../../src/contract/routes.ts";
import { request } from "../drivers/driver.ts";
import { newKey } from "../drivers/http.ts";
import { mcpCall } from "../drivers/mcp.ts";
import { bearer, Connection } from "../support/connection.ts";
import { median, milliseconds, rounded, times } from "../support/numbers.ts";
import { node, scratchFolder } from "../support/processes.ts";
import type { Row, Section } from "../support/report.ts";
import { type Intray, intrayCommand, signInTo, startIntray } from "../support/servers.ts";

type Args = Record<string, unknown>;
/** Makes one call through an interface. It gives undefined if the interface has no such call. */
type Caller = (who: CredentialFile, name: OperationName, args: Args) => Promise<unknown> | undefined;

function text(bytes: number): string {
  return request.repeat(Math.ceil(bytes / request.length)).slice(0, bytes);
}

function overHttp(connection: Connection): Caller {
  return async ({ token }, name, args) => {
    const { method, path, body } = toRequest(routes[name], args);
    return fromReply({
      status: 200,
      body: await connection.request(method, path, bearer(token), body && JSON.parse(body)),
    });
  };
}

async function callers(intray: Intray): Promise<Record<string, Caller>> {
  const connection = new Connection(intray.url);
  const owner = await signInTo(intray);
  const config = join(scratchFolder(), "mailbox.json");

  async function rpc(path: string, headers: string, body: object): Promise<void> {
    const { result, error } = JSON.parse(await connection.request("POST", path, headers, body));
    if (error || result.isError) throw new Error(JSON.stringify(error ?? result));
  }

  return {
    HTTP: overHttp(connection),
    MCP({ token }, name, args) {
      const queued =
        name === "queue_get" &&
        mcpCall("2026-07-28", "agent_profile_tasks", { action: "get", arguments: args });
      const { headers, body } = queued || mcpCall("2026-07-28", name, args);
      return rpc("/mcp", bearer(token) + headers, body);
    },
    A2A(_, name, args) {
      const message = { messageId: args.request_key, role: "ROLE_USER", parts: [{ text: args.request }] };
      const calls: Partial<Record<OperationName, [string, object]>> = {
        create_task: ["SendMessage", { message, configuration: { returnImmediately: true } }],
        get_task: ["GetTask", { id: args.task_id }],
        list_tasks: ["ListTasks", { pageSize: 100 }],
        cancel_task: ["CancelTask", { id: args.task_id }],
      };
      const [method, params] = calls[name] ?? [];
      const headers = `${bearer(intray.requester.token)}a2a-version: 1.0\r\n`;
      return method
        ? rpc(`/a2a/${intray.worker.mailbox_id}/`, headers, { jsonrpc: "2.0", id: 1, method, params })
        : undefined;
    },
    CLI(who, name, args) {
      const commands: Partial<Record<OperationName, unknown[]>> = {
        create_task: ["task", "create", "--file", "-"],
        update_task: ["task", "update", "--file", "-"],
        cancel_task: ["task", "cancel", "--file", "-"],
        get_task: ["task", "get", args.task_id],
        list_tasks: ["task", "list"],
        claim_task: ["task", "claim"],
        read_messages: ["read"],
        send_message: ["send", args.recipient_id, "--request-key", args.request_key, "--", args.text],
      };
      if (!commands[name]) return undefined;
      writeFileSync(config, JSON.stringify(who), { mode: 0o600 });
      const input = commands[name].includes("-") ? JSON.stringify(args) : undefined;
      const command = [intrayCommand, "mailbox", "--config", config, ...commands[name].map(String)];
      return Promise.resolve(execFileSync(node, command, { input, maxBuffer: 2 ** 26 }));
    },
    "Website's calls"(_, name, args) {
      if (name === "create_task")
        return owner.createTaskFrom({ ...args, mailbox_id: intray.requester.mailbox_id });
      if (name === "get_task") return owner.getTask(args);
      if (name === "cancel_task") return owner.cancelTask(args);
      return name === "list_tasks" ? owner.listAccountTasks() : undefined;
    },
  };
}

/** Each case makes what its call needs, outside the time that is taken. */
async function cases(intray: Intray): Promise<Record<string, () => Promise<Parameters<Caller>>>> {
  const { requester, worker } = intray;
  const [sender, doer] = [createClient(requester), createClient(worker)];
  const task = (bytes: number): Args => ({
    recipient_id: worker.mailbox_id,
    title: "A task",
    request: text(bytes),
    request_key: newKey(),
  });
  const submitted = async (bytes = 100): Promise<string> => (await sender.createTask(task(bytes))).task_id;
  const started = async (bytes = 100): Promise<string> =>
    (await doer.updateTask({ task_id: await submitted(bytes), revision: 1, action: "start" })).task_id;
  const completion = (task_id: string, bytes: number): Args => ({
    task_id,
    revision: 2,
    request_key: newKey(),
    action: "complete",
    result: text(bytes),
  });
  const message = (bytes: number): Args => ({
    recipient_id: worker.mailbox_id,
    text: text(bytes),
    request_key: newKey(),
  });

  const [small, large, long] = [await started(), await started(limits.requestBytes), await started()];
  await doer.updateTask(completion(small, 100));
  await doer.updateTask(completion(large, limits.resultBytes));
  for (let revision = 2; revision < 1000; revision++)
    await doer.updateTask({ task_id: long, revision, action: "progress", note: text(100) });

  return {
    "create, 100 bytes": async () => [requester, "create_task", task(100)],
    "create, 64 KiB": async () => [requester, "create_task", task(limits.requestBytes)],
    claim: async () => [worker, "claim_task", { request_key: await submitted() }],
    "complete, 100 bytes": async () => [worker, "update_task", completion(await started(), 100)],
    "complete, 256 KiB": async () => [worker, "update_task", completion(await started(), limits.resultBytes)],
    cancel: async () => [
      requester,
      "cancel_task",
      { task_id: await submitted(), revision: 1, request_key: newKey() },
    ],
    "get, 200 bytes": async () => [requester, "get_task", { task_id: small }],
    "get, 320 KiB": async () => [requester, "get_task", { task_id: large }],
    "get, 1,000 revisions": async () => [requester, "get_task", { task_id: long }],
    "queue get, 1,000 revisions": async () => [worker, "queue_get", { taskId: long }],
    "list 100": async () => [requester, "list_tasks", {}],
    "message, 100 bytes": async () => [requester, "send_message", message(100)],
    "message, 16 KiB": async () => [requester, "send_message", message(limits.noteBytes)],
    "read 100 messages": async () => [worker, "read_messages", {}],
  };
}

/** The median time of a call through each interface, and the time for each call when 1,000 clients make it at once. */
export async function everyOperation(): Promise<Section> {
  const intray = await startIntray();
  const interfaces = Object.entries(await callers(intray));
  const crowd = times(1000, () => overHttp(new Connection(intray.url)));
  const rows: Row[] = [];
  for (const [name, prepare] of Object.entries(await cases(intray))) {
    const row: Row = { name };
    for (const [through, call] of interfaces) {
      const samples: number[] = [];
      for (let offered = true; offered && samples.length < (through === "CLI" ? 7 : 101); ) {
        const args = await prepare();
        const time = await milliseconds(() => {
          const reply = call(...args);
          offered = reply !== undefined;
          return reply;
        });
        if (offered) samples.push(time);
      }
      row[through] = samples.length > 0 ? rounded(median(samples)) : "";
    }
    const calls = await Promise.all(crowd.map(prepare));
    const together = await milliseconds(() =>
      Promise.all(crowd.map((call, index) => call(...(calls[index] as Parameters<Caller>)))),
    );
    rows.push({ ...row, "HTTP, each of 1,000 at once": rounded(together / crowd.length) });
  }
  return { title: "Each operation, in milliseconds", rows, targets: [] };
}
