import { expect, test } from "vitest";
import { eras, mcpClient } from "../support/mcp.ts";
import { reread, sendTask } from "../support/tasks.ts";
import { browserOf, mcpPost, send } from "./support/http.ts";
import { onSharedServer, waiters } from "./support/shared-server.ts";

const reading = ["get_mailbox", "read_messages", "list_tasks", "get_task"];
const writing = [
  "create_peer_invitation",
  "accept_peer_invitation",
  "disconnect_peer",
  "send_message",
  "reply_to_message",
  "create_task",
  "update_task",
  "cancel_task",
  "answer_task",
  "comment_on_task",
  "retry_task",
  "claim_task",
  "agent_profile_tasks",
];

async function listTools({ intray, worker }) {
  return (await mcpPost(intray, worker, "tools/list")).body.result.tools;
}

/** A schema and every schema inside it, each with its path. */
function walk(path, schema) {
  const inner = [...Object.entries(schema.properties ?? {}), ...(schema.items ? [["[]", schema.items]] : [])];
  return [[path, schema], ...inner.flatMap(([name, schema]) => walk(`${path}.${name}`, schema))];
}

onSharedServer(() => {
  test("the whole tool list is at most 11 KB, and only the tools that read are marked so", async (team) => {
    const tools = await listTools(team);
    expect(Buffer.byteLength(JSON.stringify(tools))).toBeLessThanOrEqual(11_000);
    const named = (readOnly) => tools.filter(({ annotations }) => annotations.readOnlyHint === readOnly);
    expect(
      named(true)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(reading.toSorted());
    expect(
      named(false)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(writing.toSorted());
  });

  test("every schema is one that all models' providers accept", async (team) => {
    for (const { name, inputSchema } of await listTools(team)) {
      expect(inputSchema, name).toMatchObject({ type: "object", properties: {} });
      expect(JSON.stringify(inputSchema), name).not.toMatch(/"(\$ref|\$defs|anyOf|oneOf|allOf|not)":/);
      for (const [path, schema] of walk(name, inputSchema)) {
        expect(schema.type, path).toBeTypeOf("string");
        if (schema.type === "array") expect(schema.items, path).toBeTypeOf("object");
      }
    }
  });

  test("limits are repeated in descriptions, since some clients drop the keywords", async (team) => {
    const fields = (await listTools(team)).flatMap(({ name, inputSchema }) => walk(name, inputSchema));
    const limits = fields.flatMap(([path, schema]) =>
      [schema.maximum ?? [], schema.maxItems ?? [], schema.maxLength ?? []]
        .flat()
        .map((limit) => [path, schema, limit]),
    );
    expect(limits.length).toBeGreaterThan(5);
    for (const [path, { description }, limit] of limits) expect(description, path).toContain(String(limit));
    const described = Object.fromEntries(fields.map(([path, { description }]) => [path, description]));
    expect(described).toMatchObject({
      "create_task.title": expect.stringContaining("200"),
      "create_task.request": expect.stringContaining("64 KiB"),
      "update_task.result": expect.stringContaining("256 KiB"),
      "claim_task.wait_seconds": expect.stringContaining("50"),
    });
  });

  test.for(["2025-06-18", "2025-11-25"])(
    "a plain JSON caller can use protocol %s",
    async (protocolVersion, team) => {
      const { intray, worker } = team;
      const clientInfo = { name: "script", version: "1" };
      const hello = await mcpPost(intray, worker, "initialize", {
        protocolVersion,
        capabilities: {},
        clientInfo,
      });
      expect(hello.body.result).toMatchObject({ protocolVersion, capabilities: { tools: {} } });

      const headers = { "mcp-protocol-version": protocolVersion };
      const initialized = { jsonrpc: "2.0", method: "notifications/initialized" };
      expect(
        (await send(intray, "POST /mcp", { token: worker.token, headers, body: initialized })).status,
      ).toBe(202);
      const reply = await mcpPost(intray, worker, "tools/call", { name: "get_mailbox" }, headers);
      expect(reply.headers["content-type"]).toMatch(/^application\/json/);
      expect(reply.body.result.structuredContent).toEqual(await worker.getMailbox());
    },
  );

  test("a plain JSON caller can use protocol 2026-07-28, with no handshake", async ({ intray, worker }) => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientInfo": { name: "script", version: "1" },
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const headers = {
      "mcp-protocol-version": "2026-07-28",
      "mcp-method": "tools/call",
      "mcp-name": "get_mailbox",
    };
    const reply = await mcpPost(intray, worker, "tools/call", { name: "get_mailbox", _meta }, headers);
    expect(reply.headers["content-type"]).toMatch(/^application\/json/);
    expect(reply.body.result).toMatchObject({
      resultType: "complete",
      structuredContent: await worker.getMailbox(),
    });
  });

  test.for(eras)(
    "a tool gives its route's JSON, structured and as text, in the %s protocol",
    async (era, team) => {
      const { client } = await mcpClient(team.intray.url, team.requester, era);
      const task = await sendTask(team);
      const overHttp = await reread(team, task);
      const reply = await client.callTool({ name: "get_task", arguments: { task_id: task.task_id } });
      expect([reply.structuredContent, JSON.parse(reply.content[0].text)]).toEqual([overHttp, overHttp]);

      const stale = { task_id: task.task_id, revision: "7", request_key: "key" };
      expect(await client.callTool({ name: "cancel_task", arguments: stale })).toMatchObject({
        isError: true,
        content: [{ text: expect.stringMatching(/^task_revision_conflict: .*revision 1/) }],
      });
      expect(
        await client.callTool({ name: "cancel_task", arguments: { ...stale, revision: "two" } }),
      ).toMatchObject({
        isError: true,
        content: [{ text: expect.stringMatching(/^invalid_argument: revision/) }],
      });
    },
  );

  test.for(eras)("a claim that the client cancels takes nothing, in the %s protocol", async (era, team) => {
    const { client } = await mcpClient(team.intray.url, team.worker, era);
    const giveUp = new AbortController();
    const claim = { name: "claim_task", arguments: { request_key: "key", wait_seconds: 50 } };
    const cancelled = client.callTool(claim, { signal: giveUp.signal });
    await waiters(team.intray, 1);
    giveUp.abort();
    await expect(cancelled).rejects.toThrow(/abort/i);
    await waiters(team.intray, 0);
    expect((await reread(team, await sendTask(team))).status).toBe("submitted");
  });

  test("a person's operations are not tools, and a person's cookie is no credential here", async (team) => {
    const { intray, owner, worker } = team;
    for (const name of ["decide_approval", "steer_task", "create_credential", "constructor"]) {
      expect((await mcpPost(intray, worker, "tools/call", { name })).body.error.code, name).toBe(-32602);
    }
    const withCookie = await mcpPost(intray, {}, "tools/list", {}, await browserOf(intray, owner));
    expect([withCookie.status, withCookie.headers["www-authenticate"]]).toEqual([
      401,
      expect.stringMatching(/^Bearer/),
    ]);
  });

  test("what is not a request gets the protocol's own error", async ({ intray, worker: { token } }) => {
    expect((await send(intray, "GET /mcp", { token })).status).toBe(405);
    expect((await send(intray, "POST /mcp", { token, body: "{" })).body.error.code).toBe(-32700);
    for (const body of ["", null, [], {}, { jsonrpc: "2.0", id: 1 }]) {
      expect((await send(intray, "POST /mcp", { token, body })).status, JSON.stringify(body)).toBe(400);
    }
    expect((await mcpPost(intray, { token }, "nothing/here")).body.error.code).toBe(-32601);
  });
});
