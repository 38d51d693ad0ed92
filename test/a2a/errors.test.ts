import { expect, test } from "vitest";
import { KiB, MiB } from "../../src/contract/limits.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import { team } from "../support/intray.ts";
import { plainRequest } from "./clients.ts";

const call = (method, params) => ({ jsonrpc: "2.0", id: 7, method, params });
const message = (fields) => ({ messageId: "one", role: "ROLE_USER", parts: [{ text: "Hello" }], ...fields });
const send = (fields) =>
  call("SendMessage", { message: message(fields), configuration: { returnImmediately: true } });
const olderSend = (fields) =>
  call("message/send", {
    message: message({ role: "user", parts: [{ kind: "text", text: "Hello" }], ...fields }),
    configuration: { blocking: false },
  });
const nested = (levels) => (levels === 0 ? 1 : [nested(levels - 1)]);

async function post(members, body, headers = {}, path = "/") {
  const reply = await plainRequest(members, path, { body, headers });
  return { status: reply.status, headers: Object.fromEntries(reply.headers), ...(await reply.json()) };
}

test("malformed requests get JSON-RPC's codes and a message that names the cause", async () => {
  const members = await team();
  const cases = [
    ["{", -32700, "not valid JSON"],
    ["", -32700, "no body"],
    [[send()], -32600, "one JSON-RPC request"],
    ["null", -32600, "one JSON-RPC request"],
    [{ ...send(), jsonrpc: "1.0" }, -32600, "jsonrpc"],
    [{ ...send(), id: {} }, -32600, "id"],
    [{ ...send(), method: 1 }, -32600, "method"],
    [call("constructor"), -32601, "SendMessage"],
    [olderSend(), -32601, "A2A-Version: 0.3"],
    [call("SendMessage"), -32602, "message is required"],
    [call("SendMessage", []), -32602, "must be an object"],
    [call("SendStreamingMessage", {}), -32602, "message is required"],
    [send({ role: "ROLE_ADMIN" }), -32602, "message.role"],
    [send({ messageId: "" }), -32602, "message.messageId"],
    [send({ parts: [] }), -32602, "message.parts"],
    [send({ parts: [null] }), -32602, "message.parts[0]"],
    [send({ parts: [{}] }), -32602, "exactly one"],
    [send({ parts: [{ text: "a", data: {} }] }), -32602, "exactly one"],
    [send({ parts: [{ text: 5 }] }), -32602, "parts[0].text"],
    [send({ parts: [{ text: " " }] }), -32602, "blank"],
    [send({ parts: [{ raw: "not base64!" }] }), -32602, "base64"],
    [send({ parts: [{ url: "file:///plan.txt" }] }), -32602, "https"],
    [send({ parts: [{ data: nested(33) }] }), -32602, "nest"],
    [send({ parts: [{ text: "a".repeat(65 * KiB) }] }), -32602, "64 KiB"],
    [call("GetTask", { id: "one", historyLength: -1 }), -32602, "historyLength"],
    [call("GetTask", { id: "a\u0000b" }), -32001, "no such task"],
    [call("ListTasks", { pageSize: 101 }), -32602, "pageSize"],
    [call("ListTasks", { pageToken: "first" }), -32602, "pageToken"],
    [call("ListTasks", { status: "done" }), -32602, "status"],
    [call("GetExtendedAgentCard"), -32004, "one card"],
  ];
  const olderCases = [
    [send(), -32601, "A2A-Version: 1.0"],
    [call("message/send", {}), -32602, "message is required"],
    [olderSend({ role: "admin" }), -32602, "message.role"],
    [olderSend({ parts: "Hello" }), -32602, "message.parts"],
    [olderSend({ parts: [{ kind: "video" }] }), -32602, "parts[0].kind"],
    [olderSend({ parts: [{ kind: "file", file: null }] }), -32602, "parts[0]"],
    [olderSend({ parts: [{ kind: "file", file: { bytes: "%" } }] }), -32602, "base64"],
  ];
  for (const [version, all] of [
    ["1.0", cases],
    ["", olderCases],
  ]) {
    for (const [body, code, cause] of all) {
      expect(await post(members, body, { "a2a-version": version })).toMatchObject({
        status: 200,
        jsonrpc: "2.0",
        id: body.id === 7 ? 7 : null,
        error: { code, message: expect.stringContaining(cause) },
      });
    }
  }
  expect((await members.worker.listTasks()).tasks).toEqual([]);
});

test("the version comes from the header or the query, without its patch number", async () => {
  const members = await team();
  const { task } = (await post(members, send(), { "a2a-version": "1.0.1" }, "")).result;
  expect((await post(members, send(), { "a2a-version": "" }, "/?A2A-Version=1.0")).result.task.id).toBe(
    task.id,
  );
  expect((await post(members, olderSend(), { "a2a-version": "0.3.0" })).result.id).toBe(task.id);
  expect((await post(members, send(), { "a2a-version": "2.0" })).error.code).toBe(-32009);
  expect(await post(members, send().params, { "a2a-version": "" }, "/message:send")).toMatchObject({
    status: 400,
    error: {
      code: 400,
      status: "FAILED_PRECONDITION",
      details: [{ reason: "VERSION_NOT_SUPPORTED", domain: "a2a-protocol.org" }],
    },
  });
});

test.each([
  ["/", send(), () => -32000],
  ["/message:send", send().params, (status) => status],
])("what A2A leaves to HTTP has its status at %s", async (path, body, codeFor) => {
  const plans = { ...defaultPlans, max: { ...defaultPlans.max, requests_per_minute: 2 } };
  const members = await team({ plans });
  const refused = (status, headers = {}) => ({ status, headers, error: { code: codeFor(status) } });
  expect(await post(members, body, { authorization: "" }, path)).toMatchObject(
    refused(401, { "www-authenticate": "Bearer" }),
  );
  expect(await post(members, " ".repeat(MiB + 1), {}, path)).toMatchObject(refused(413));
  await post(members, body, {}, path);
  expect(await post(members, body, {}, path)).toMatchObject(
    refused(429, { "retry-after": expect.any(String) }),
  );
});

test("the cause of a fault of the server's goes to its log, not to the caller", async () => {
  const members = await team({ expectsErrors: true });
  await members.intray.services.store.write(({ query }) => query("drop table contents", []));
  const { status, error } = await post(members, send());
  expect({ status, code: error.code }).toEqual({ status: 500, code: -32603 });
  expect(JSON.stringify(error)).not.toMatch("contents");
  expect(members.intray.log.join("")).toMatch("no such table: contents");
});
