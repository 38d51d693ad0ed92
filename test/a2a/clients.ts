import { randomUUID } from "node:crypto";
import { SendMessageRequest, StreamResponse, Task, TaskPushNotificationConfig } from "@a2a-js/sdk";
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { legacyPushNotificationToV1StreamResponse } from "@a2a-js/sdk/compat/v0_3";
import * as older from "a2a-sdk-0.3/client";
import { expect, vi } from "vitest";
import { engines, team } from "../support/intray.ts";

export const dialects = ["1.0 JSON-RPC", "1.0 HTTP+JSON", "0.3"];

/** HTTP+JSON differs from JSON-RPC only above the store, so one engine is enough for it. */
export const everywhere = engines
  .flatMap((engine) => dialects.map((dialect) => ({ engine, dialect })))
  .filter(({ engine, dialect }) => engine === "sqlite" || !dialect.includes("HTTP"));

function fetchAs({ token }) {
  return (url, init = {}) =>
    fetch(url, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });
}

/** An official client, which finds the agent by its card. */
function officialClient(dialect, url, caller, agent) {
  const fetchImpl = fetchAs(caller);
  const factory =
    dialect === "0.3"
      ? new older.ClientFactory({
          transports: [new older.JsonRpcTransportFactory({ fetchImpl })],
          cardResolver: new older.DefaultAgentCardResolver({ fetchImpl }),
        })
      : new ClientFactory({
          transports: [
            new (dialect.endsWith("RPC") ? JsonRpcTransportFactory : RestTransportFactory)({ fetchImpl }),
          ],
          cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
        });
  return factory.createFromUrl(`${url}/a2a/${agent.id}/`);
}

async function* mapped(stream, change) {
  for await (const event of stream) yield change(event);
}

function newerCalls(client) {
  const request = (text, { push, returnImmediately, historyLength, ...fields } = {}) =>
    SendMessageRequest.fromJSON({
      message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], ...fields },
      configuration: { returnImmediately, historyLength, taskPushNotificationConfig: push },
    });
  const config = TaskPushNotificationConfig;
  return {
    send: (text, fields, options) => client.sendMessage(request(text, fields), options).then(Task.toJSON),
    stream: (text, fields, options) =>
      mapped(client.sendMessageStream(request(text, fields), options), StreamResponse.toJSON),
    subscribe: (id) => mapped(client.resubscribeTask({ id, tenant: "" }), StreamResponse.toJSON),
    get: (id, historyLength) => client.getTask({ id, historyLength, tenant: "" }).then(Task.toJSON),
    cancel: (id) => client.cancelTask({ id, tenant: "" }).then(Task.toJSON),
    setPush: (taskId, push) =>
      client.createTaskPushNotificationConfig(config.fromJSON({ taskId, ...push })).then(config.toJSON),
    getPush: (taskId, id) =>
      client.getTaskPushNotificationConfig({ taskId, id, tenant: "" }).then(config.toJSON),
    listPushes: async (taskId) =>
      (
        await client.listTaskPushNotificationConfig({ taskId, tenant: "", pageSize: 0, pageToken: "" })
      ).configs.map(config.toJSON),
    deletePush: (taskId, id) => client.deleteTaskPushNotificationConfig({ taskId, id, tenant: "" }),
  };
}

/** By the SDK's translation, not ours. */
export function fromOlder(event) {
  return StreamResponse.toJSON(legacyPushNotificationToV1StreamResponse(event));
}

function olderCalls(client) {
  const toConfig = ({ authentication: given, ...push }) => ({
    ...push,
    authentication: given && { schemes: [given.scheme], credentials: given.credentials },
  });
  const fromConfig = ({ taskId, pushNotificationConfig: { authentication: given, ...push } }) => ({
    taskId,
    ...push,
    authentication: given && { scheme: given.schemes[0], credentials: given.credentials },
  });
  const request = (text, { push, returnImmediately, historyLength, ...fields } = {}) => ({
    message: {
      kind: "message",
      messageId: randomUUID(),
      role: "user",
      parts: [{ kind: "text", text }],
      ...fields,
    },
    configuration: {
      blocking: !returnImmediately,
      historyLength,
      pushNotificationConfig: push && toConfig(push),
    },
  });
  const task = (reply) => fromOlder(reply).task;
  return {
    send: (text, fields, options) => client.sendMessage(request(text, fields), options).then(task),
    stream: (text, fields, options) =>
      mapped(client.sendMessageStream(request(text, fields), options), fromOlder),
    subscribe: (id) => mapped(client.resubscribeTask({ id }), fromOlder),
    get: (id, historyLength) => client.getTask({ id, historyLength }).then(task),
    cancel: (id) => client.cancelTask({ id }).then(task),
    setPush: (taskId, push) =>
      client
        .setTaskPushNotificationConfig({ taskId, pushNotificationConfig: toConfig(push) })
        .then(fromConfig),
    getPush: (id, pushNotificationConfigId) =>
      client.getTaskPushNotificationConfig({ id, pushNotificationConfigId }).then(fromConfig),
    listPushes: async (id) => (await client.listTaskPushNotificationConfig({ id })).map(fromConfig),
    deletePush: (id, pushNotificationConfigId) =>
      client.deleteTaskPushNotificationConfig({ id, pushNotificationConfigId }),
  };
}

/** An official client behind one set of calls, which take and give A2A 1.0's JSON whatever the dialect. */
export async function a2aClient(dialect, url, caller, agent) {
  const client = await officialClient(dialect, url, caller, agent);
  const calls = dialect === "0.3" ? olderCalls(client) : newerCalls(client);
  return {
    ...calls,
    client,
    submit: (text, fields) => calls.send(text, { returnImmediately: true, ...fields }),
  };
}

/** `team`, with the requester's A2A client for the worker. */
export async function a2aTeam({ dialect = dialects[0], ...options } = {}) {
  const members = await team(options);
  return { ...members, a2a: await a2aClient(dialect, members.intray.url, members.requester, members.worker) };
}

export async function claim(worker, fields = {}) {
  return (await worker.claimTask({ wait_seconds: 30, ...fields })).task;
}

export async function next(stream) {
  return (await stream.next()).value;
}

export async function rest(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}

/** An event in a word or two: "task WORKING", "AUTH_REQUIRED" or "artifact NAME". */
export function brief({ task, statusUpdate, artifactUpdate }) {
  if (artifactUpdate) return `artifact ${artifactUpdate.artifact.name}`;
  return (task ? "task " : "") + (task ?? statusUpdate).status.state.replace("TASK_STATE_", "");
}

/** The name and text of the error that a call, or a stream's first read, is refused with. */
export function a2aRefusal(call) {
  return (call.next?.() ?? call).then(
    (reply) => Promise.reject(new Error(`Expected a refusal, but got ${JSON.stringify(reply)}`)),
    (error) => {
      const { errorResponse, constructor: kind, message } = error.cause ?? error;
      return {
        name: kind.name.replace(/^(JsonRpc|Rest)|(JSONRPC)?Error$/g, ""),
        message: errorResponse?.error.message ?? message,
      };
    },
  );
}

/** Resolves once the server holds this many waits. */
export function waiting(intray, count) {
  return vi.waitFor(() => expect(intray.services.waits.count).toBe(count), { interval: 5, timeout: 10_000 });
}

/** A plain HTTP request to the worker's A2A address. An object as `body` is sent as JSON. */
export function plainRequest({ intray, requester, worker }, path, { body, headers, ...init } = {}) {
  return fetch(`${intray.url}/a2a/${worker.id}${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: {
      authorization: `Bearer ${requester.token}`,
      "a2a-version": "1.0",
      "content-type": "application/json",
      ...headers,
    },
    body: typeof body === "object" ? JSON.stringify(body) : body,
    ...init,
  });
}
