// The SDK's McpServer with Intray's tools, their schemas built once, answering from memory with no checks of ours.
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { operations } from "../../src/contract/catalogue.ts";

const { port, task } = JSON.parse(process.argv[2] as string);
const tools = operations.filter(([, { tool }]) => tool);

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "peer", version: "1" });
  for (const [name, { description, input }] of tools) {
    server.registerTool(name, { description, inputSchema: input }, () => ({
      content: [{ type: "text", text: JSON.stringify(task) }],
      structuredContent: task,
    }));
  }
  return server;
});

createServer({ keepAliveTimeout: 0 }, toNodeHandler(handler)).listen(port, "127.0.0.1", () =>
  console.log("ready"),
);
