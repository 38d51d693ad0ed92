import { bearer, Connection } from "../support/connection.ts";
import { times } from "../support/numbers.ts";
import { type Driver, inFlight } from "./driver.ts";

export function mcpCall(version: string, name: string, args: object): { headers: string; body: object } {
  const modern = version >= "2026";
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  return {
    headers:
      `accept: application/json, text/event-stream\r\nmcp-protocol-version: ${version}\r\n` +
      (modern ? `mcp-method: tools/call\r\nmcp-name: ${name}\r\n` : ""),
    body: {
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name, arguments: args, ...(modern && { _meta }) },
    },
  };
}

export function open({
  url,
  token,
  version,
  task_id,
}: {
  url: string;
  token: string;
  version: string;
  task_id: string;
}): Driver {
  const connections = times(inFlight, () => new Connection(url));
  const { headers, body } = mcpCall(version, "get_task", { task_id });
  return {
    async work(slot) {
      const reply = await (connections[slot] as Connection).request(
        "POST",
        "/mcp",
        bearer(token) + headers,
        body,
      );
      if (!reply.includes('"status":"completed"')) throw new Error(reply);
    },
  };
}
