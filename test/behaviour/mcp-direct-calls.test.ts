import { expect, test } from "vitest";
import { team } from "../support/intray.ts";
import { sendTask } from "../support/tasks.ts";

test.each(["2025-06-18", "2025-11-25", "2026-07-28"])(
  "in %s, a plain call is answered just as the SDK would answer it",
  async (version) => {
    const people = await team();
    const { task_id } = await sendTask(people);
    const _meta =
      version < "2026"
        ? { progressToken: 1 }
        : {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
          };

    async function post(contentType, name, args) {
      const reply = await fetch(`${people.intray.url}/mcp`, {
        method: "POST",
        headers: {
          authorization: `Bearer ${people.worker.token}`,
          "content-type": contentType,
          "mcp-protocol-version": version,
          "mcp-method": "tools/call",
          "mcp-name": name,
        },
        body: JSON.stringify({
          jsonrpc: "2.0",
          id: 7,
          method: "tools/call",
          params: { name, arguments: args, _meta },
        }),
      });
      return { status: reply.status, body: await reply.json() };
    }

    for (const [name, args] of [
      ["get_task", { task_id }],
      ["get_task", { task_id: "wrong" }],
      ["get_mailbox"],
    ]) {
      // Only the bare media type counts as plain, so the second goes through the SDK.
      const [plain, bySdk] = [
        await post("application/json", name, args),
        await post("application/json; charset=utf-8", name, args),
      ];
      expect(plain).toEqual(bySdk);
      expect(plain.body.result.content).toHaveLength(1);
    }
  },
);
