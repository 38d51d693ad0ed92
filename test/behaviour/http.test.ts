import { Validator } from "@seriousme/openapi-schema-validator";
import { describe, expect, test } from "vitest";
import { operations } from "../../src/contract/catalogue.ts";
import { MiB } from "../../src/contract/limits.ts";
import { startIntray } from "../support/intray.ts";
import { sendTask } from "../support/tasks.ts";
import { send } from "./support/http.ts";
import { onSharedServer } from "./support/shared-server.ts";

const refusedWith = (status, code) => ({ status, body: { error: { code, message: expect.any(String) } } });

onSharedServer(() => {
  test("the public routes keep their names", async ({ intray, requester, worker }) => {
    let keys = 0;
    async function call(mailbox, route, body = undefined) {
      const reply = await send(intray, route, { token: mailbox.token, body });
      expect(reply.status, route).toBe(200);
      return reply.body;
    }
    const keyed = (fields) => ({ request_key: `key-${keys++}`, ...fields });

    await call(worker, `DELETE /v1/peers/${requester.id}`);
    await call(worker, "POST /v1/peers", {
      invitation: (await call(requester, "POST /v1/invitations")).invitation,
    });
    const [{ id: recipient_id }] = (await call(requester, "GET /v1/mailbox")).peers;
    await call(requester, "POST /v1/messages", keyed({ recipient_id, text: "Hello" }));
    const [{ id }] = (await call(worker, "GET /v1/messages?after_sequence=0")).messages;
    await call(worker, `POST /v1/messages/${id}/reply`, { text: "Hi" });

    await call(requester, "POST /v1/tasks", keyed({ recipient_id, title: "Review", request: "Read it." }));
    const { task_id } = (await call(worker, "POST /v1/claims", keyed({ lease_seconds: 60 }))).task;
    const task = `/v1/tasks/${task_id}`;
    await call(worker, `POST ${task}/lease`, { attempt: 1 });
    await call(
      worker,
      `POST ${task}/updates`,
      keyed({ task_id, revision: 2, action: "request_input", note: "Which?" }),
    );
    await call(requester, `POST ${task}/answer`, keyed({ revision: 3, answer: "Both" }));
    await call(requester, `POST ${task}/cancel`, keyed({ revision: 4, note: "Stop" }));
    expect((await call(worker, `GET ${task}`)).status).toBe("cancel_requested");
    expect((await call(worker, "GET /v1/tasks?limit=1&role=worker")).tasks).toMatchObject([{ task_id }]);
  });

  test("each refusal has its status, a code and a message", async (team) => {
    const { intray, requester } = team;
    const { task_id } = await sendTask(team);
    const post = (path, body) => send(intray, `POST ${path}`, { token: requester.token, body });
    const stale = { revision: 7, request_key: "key" };
    expect([
      await post("/v1/tasks", {}),
      await send(intray, "GET /v1/mailbox"),
      await post(`/v1/tasks/${task_id}/updates`, { ...stale, action: "start" }),
      await send(intray, "GET /v1/queue/tasks", requester),
      await post(`/v1/tasks/${"0".repeat(32)}/cancel`, stale),
      await post("/v1/nothing", {}),
      await send(intray, "GET /v1/nothing", requester),
      await post(`/v1/tasks/${task_id}/cancel`, stale),
      await post("/v1/tasks", { title: "t".repeat(MiB) }),
    ]).toMatchObject([
      refusedWith(400, "invalid_argument"),
      refusedWith(401, "unauthenticated"),
      refusedWith(403, "forbidden"),
      refusedWith(403, "permission_required"),
      refusedWith(404, "task_not_found"),
      refusedWith(404, "not_found"),
      refusedWith(404, "not_found"),
      refusedWith(409, "task_revision_conflict"),
      refusedWith(413, "too_large"),
    ]);
  });

  test("a token counts only as a bearer token, whole", async ({ intray, worker: { token } }) => {
    const statusWith = async (authorization) =>
      (await send(intray, "GET /v1/mailbox", { headers: { authorization } })).status;
    expect(await statusWith(`bearer ${token}`)).toBe(200);
    for (const wrong of [
      "",
      token,
      `Basic ${token}`,
      `Bearer ${token.slice(1)}`,
      `Bearer ${token} ${token}`,
    ]) {
      expect(await statusWith(wrong), wrong).toBe(401);
    }
    const inQuery = await send(intray, `GET /v1/mailbox?access_token=${token}`);
    expect([inQuery.status, inQuery.headers["www-authenticate"]]).toEqual([
      401,
      expect.stringMatching(/^Bearer/),
    ]);
  });

  test("a body is read as JSON whatever its content type, with or without a byte-order mark", async (team) => {
    const { intray, requester, worker } = team;
    const json = JSON.stringify({
      recipient_id: worker.id,
      title: "café",
      request: "Read it.",
      request_key: "one",
    });
    const post = (body, type) =>
      send(intray, "POST /v1/tasks", { token: requester.token, body, headers: { "content-type": type } });
    const replies = [
      await post(json, "application/x-www-form-urlencoded"),
      await post(json, "text/plain"),
      await post(`\ufeff${json}\r\n`, "application/json; charset=utf-8"),
      await post(Buffer.from(`\ufeff${json}`, "utf16le"), "application/json"),
    ];
    expect(replies.map(({ body }) => [body.title, body.duplicate])).toEqual(
      replies.map((_, index) => ["café", index > 0]),
    );
    expect((await post(Buffer.from(json, "latin1"), "application/json")).body.error.message).toContain(
      "UTF-8",
    );
  });

  test.for([
    ['{"title": "One",}', "trailing comma"],
    ['{"title": "One"', "not valid JSON"],
    ["[]", "must be a JSON object"],
    ["[".repeat(100_000) + "]".repeat(100_000), "nest at most 32"],
  ])("a malformed body is refused with its cause: %#", async ([body, cause], { intray, worker }) => {
    const reply = await send(intray, "POST /v1/tasks", { token: worker.token, body });
    expect(reply).toMatchObject(refusedWith(400, "invalid_argument"));
    expect(reply.body.error.message).toContain(cause);
  });

  test("a body may not name another task than its URL does", async (team) => {
    const [one, other] = [await sendTask(team), await sendTask(team)];
    const { body } = await send(team.intray, `POST /v1/tasks/${one.task_id}/cancel`, {
      token: team.requester.token,
      body: { task_id: other.task_id, revision: 1, request_key: "key" },
    });
    expect(body.error).toMatchObject({ code: "invalid_argument", field: "task_id" });
  });

  test("another site's page and a rebound host name are refused everywhere", async ({ intray, worker }) => {
    const { port } = new URL(intray.url);
    for (const route of ["GET /v1/mailbox", "POST /mcp", "GET /", "POST /api/auth/sign-in/email"]) {
      for (const headers of [
        { origin: "https://example.com" },
        { origin: `${intray.url}.example.com` },
        { host: `example.com:${port}` },
        { host: `localhost.example.com:${port}`, origin: `http://localhost.example.com:${port}` },
      ]) {
        const reply = await send(intray, route, { token: worker.token, headers });
        expect(reply, `${route} ${JSON.stringify(headers)}`).toMatchObject(refusedWith(403, "forbidden"));
        expect(reply.headers["access-control-allow-origin"]).toBeUndefined();
      }
    }
    const local = { host: `localhost:${port}`, origin: `http://localhost:${port}` };
    expect((await send(intray, "GET /v1/mailbox", { token: worker.token, headers: local })).status).toBe(200);
  });

  test("the OpenAPI document is valid, and describes every operation once", async ({ intray }) => {
    const { body: document } = await send(intray, "GET /openapi.json");
    expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
    const described = Object.entries(document.paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { operationId, parameters = [] }]) => {
        const inPath = parameters.filter((parameter) => parameter.in === "path" && parameter.required);
        expect(inPath.map(({ name }) => `{${name}}`).sort(), path).toEqual(
          path.match(/\{\w+\}/g)?.sort() ?? [],
        );
        return [operationId, `${method.toUpperCase()} ${path}`];
      }),
    );
    expect(described).toEqual(expect.arrayContaining(operations.map(([name, { route }]) => [name, route])));
  });
});

describe("a new server", () => {
  test("makes its first account from a link that works once, however often it is opened", async () => {
    const intray = await startIntray();
    expect((await send(intray, "GET /healthz")).status).toBe(200);
    const { pathname, hash } = new URL(intray.setupUrl);
    for (const method of ["GET", "HEAD"]) await send(intray, `${method} ${pathname}`);

    const signUp = (email, token) =>
      send(intray, "POST /v1/accounts", { body: { token, email, password: "long enough password" } });
    expect((await signUp("guess@example.com", "a".repeat(43))).status).toBe(404);
    expect((await signUp("owner@example.com", hash.slice(1))).body).toMatchObject({
      plan: "max",
      operator: true,
    });
    expect((await signUp("second@example.com", hash.slice(1))).status).toBe(404);

    const openSignUp = await send(intray, "POST /api/auth/sign-up/email", {
      headers: { origin: intray.url },
      body: { name: "Anyone", email: "anyone@example.com", password: "long enough password" },
    });
    expect(openSignUp.status).toBeGreaterThanOrEqual(400);
  });
});
