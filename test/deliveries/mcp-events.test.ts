import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { DAY } from "../../src/contract/limits.ts";
import { eras, mcpClient } from "../support/mcp.ts";
import { sendTask } from "../support/tasks.ts";
import { say, teamWithReceivers, untilIdle } from "./support.ts";

function paramsFor({ worker, receiver: { url, secret } }, changes = {}) {
  const delivery = { mode: "webhook", url, secret };
  return {
    name: "message.created",
    arguments: { mailbox_id: worker.id },
    delivery,
    cursor: null,
    ...changes,
  };
}

describe.each(eras)("MCP Events in the %s protocol", (era) => {
  async function connected() {
    const team = await teamWithReceivers();
    const { client } = await mcpClient(team.intray.url, team.worker, era);
    const request = (method, params = {}) => client.request({ method, params }, z.looseObject({}));
    return {
      ...team,
      client,
      request,
      subscribe: (changes) => request("events/subscribe", paramsFor(team, changes)),
    };
  }

  test("lists, subscribes, refreshes, delivers across a restart, and unsubscribes", async () => {
    const team = await connected();
    const { intray, receiver, request, subscribe } = team;
    expect(team.client.getServerCapabilities().extensions).toHaveProperty(["io.modelcontextprotocol/events"]);
    const { events } = await request("events/list");
    expect(events).toMatchObject([{ name: "message.created", delivery: ["webhook"] }]);

    const first = await subscribe();
    expect(first).toMatchObject({ cursor: "0", truncated: false });
    expect(Math.round((Date.parse(first.refreshBefore) - Date.now()) / DAY)).toBe(7);
    expect(receiver.challenges[0].headers["x-mcp-subscription-id"]).toBe(first.id);
    expect(await subscribe({ ttlMs: null, arguments: {} })).toMatchObject({
      id: first.id,
      refreshBefore: null,
    });

    await intray.restart();
    const { task_id } = await sendTask(team);
    const { body, headers } = await receiver.next();
    const event = new Webhook(receiver.secret).verify(body, headers);
    expect(event).toMatchObject({ eventId: headers["webhook-id"], name: "message.created", cursor: "1" });
    expect(JSON.parse(event.data.text)).toMatchObject({ type: "ninja.task", task_id });
    expect(z.fromJSONSchema(events[0].payloadSchema).parse(event.data)).toEqual(event.data);

    const leaving = paramsFor(team, { delivery: { mode: "webhook", url: receiver.url } });
    for (let times = 0; times < 2; times++) await request("events/unsubscribe", leaving);
    await say(team, "missed");
    await untilIdle(intray);
    expect(receiver.posts).toHaveLength(1);

    expect(await subscribe({ cursor: event.cursor })).toMatchObject({ cursor: "1", truncated: false });
    expect((await receiver.next()).json.data.text).toBe("missed");
    await request("events/unsubscribe", leaving);
    await intray.advance(DAY);
    expect(await subscribe({ cursor: "0", maxAgeMs: 1000 })).toMatchObject({ cursor: "2", truncated: true });
  });

  test("refuses with the codes that clients expect", async () => {
    const { requester, receiver, subscribe } = await connected();
    const { url, secret } = receiver;
    for (const [changes, code, says] of [
      [{ name: "task.created" }, -32023, "message.created"],
      [{ arguments: { mailbox_id: requester.id } }, -32602, "your own"],
      [{ arguments: { mailbox: "x" } }, -32602, "arguments.mailbox"],
      [{ delivery: { mode: "push", url, secret } }, -32602, "delivery.mode"],
      [{ delivery: { mode: "webhook", url, secret: "short" } }, -32602, "delivery.secret"],
      [{ cursor: "soon" }, -32602, "cursor"],
    ])
      await expect(subscribe(changes)).rejects.toMatchObject({
        code,
        message: expect.stringContaining(says),
      });
    expect(receiver.challenges).toEqual([]);

    receiver.answerChallenge = () => 200;
    await expect(subscribe()).rejects.toMatchObject({ code: -32015, data: { reason: "challenge_failed" } });
  });
});

describe("a client written from ChatGPT's guide", () => {
  async function post({ intray, worker }, method, params, version = "2026-07-28") {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": version,
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const modern = version.startsWith("2026");
    const response = await fetch(`${intray.url}/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${worker.token}`,
        "content-type": "application/json",
        ...(modern && { "mcp-protocol-version": version, "mcp-method": method }),
      },
      body: JSON.stringify({
        jsonrpc: "2.0",
        id: 1,
        method,
        params: { ...params, ...(modern && { _meta }) },
      }),
    });
    return response.json();
  }

  test("finds events among the top-level capabilities, in both eras", async () => {
    const team = await teamWithReceivers();
    const hello = {
      protocolVersion: "2025-11-25",
      capabilities: {},
      clientInfo: { name: "test", version: "1" },
    };
    expect((await post(team, "initialize", hello, "2025-11-25")).result.capabilities.events).toEqual({});
    expect((await post(team, "server/discover", {})).result.capabilities.events).toEqual({});
  });

  test("can subscribe without an Mcp-Name header", async () => {
    const team = await teamWithReceivers();
    expect(await post(team, "events/subscribe", paramsFor(team))).toMatchObject({ result: { cursor: "0" } });
  });
});
