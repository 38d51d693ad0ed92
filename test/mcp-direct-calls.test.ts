import { Server } from "@modelcontextprotocol/server";
import { expect, test, vi } from "vitest";
import { asDirectCall } from "../src/server/mcp/direct-calls.ts";
import { team } from "./support/intray.ts";
import { sendTask } from "./support/tasks.ts";

vi.mock("../src/server/mcp/direct-calls.ts", { spy: true });
const sdkServers = vi.spyOn(Server.prototype, "connect");

test.each(["2025-06-18", "2025-11-25", "2026-07-28"])(
  "in %s, a tool call gets the SDK's own answer, and an ordinary one gets it without an SDK server",
  async (version) => {
    const people = await team();
    const { task_id } = await sendTask(people);
    const envelope =
      version < "2026"
        ? {}
        : {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
          };

    async function post({ headers = {}, message = {}, params = {}, meta = {} }) {
      const call = { name: "get_task", arguments: { task_id }, _meta: { ...envelope, ...meta }, ...params };
      const reply = await fetch(`${people.intray.url}/mcp`, {
        method: "POST",
        headers: {
          authorization: `Bearer ${people.worker.token}`,
          "content-type": "application/json",
          "mcp-protocol-version": version,
          "mcp-method": "tools/call",
          "mcp-name": call.name,
          ...headers,
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 7, method: "tools/call", params: call, ...message }),
      });
      return { status: reply.status, body: await reply.text().then((text) => text && JSON.parse(text)) };
    }

    const ordinary = [
      {},
      { params: { arguments: { task_id: "wrong" } } },
      { params: { name: "get_mailbox", arguments: undefined } },
      { meta: { progressToken: 1 } },
      { headers: { "content-type": "application/json; charset=utf-8" } },
    ];
    const unusual = [
      ...[null, 1.5, {}].map((progressToken) => ({ meta: { progressToken } })),
      ...[null, 1.5, undefined].map((id) => ({ message: { id } })),
      ...[null, [], "text"].map((sent) => ({ params: { arguments: sent } })),
      ...[{ task: { ttl: 1 } }, { _meta: null }, { name: "no_such_tool" }].map((params) => ({ params })),
      ...[{ jsonrpc: "1.0" }, { extra: 1 }].map((message) => ({ message })),
      { meta: { "io.modelcontextprotocol/clientInfo": 1 } },
      { meta: { "io.modelcontextprotocol/clientCapabilities": { roots: 1 } } },
      { headers: { "content-type": "text/plain" } },
      { headers: { "mcp-protocol-version": "2099-01-01" } },
      { headers: { "mcp-method": "tools/list" } },
      { headers: { "mcp-name": "list_tasks" } },
    ];
    for (const variant of [...ordinary, ...unusual]) {
      sdkServers.mockClear();
      const answer = await post(variant);
      if (ordinary.includes(variant)) expect(sdkServers, JSON.stringify(variant)).not.toHaveBeenCalled();
      vi.mocked(asDirectCall).mockReturnValueOnce(undefined);
      expect(answer, JSON.stringify(variant)).toEqual(await post(variant));
      if (ordinary.includes(variant)) expect(sdkServers).toHaveBeenCalledOnce();
    }
  },
);
