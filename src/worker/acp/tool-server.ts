import { createServer } from "node:net";
import type { McpServerStdio } from "@agentclientprotocol/sdk";
import { type CallToolResult, type Tool as Described, McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import type { z } from "zod";
import { inputJsonSchema, parse } from "../../contract/parse.ts";
import { toolServerName } from "../agents/profile.ts";
import { listen, socketIn } from "../sandbox/proxy.ts";

export interface Tool<Schema extends z.ZodObject = z.ZodObject> {
  description: string;
  input: Schema;
  /** What it gives or throws is what the model reads. */
  run(input: z.output<Schema>): Promise<string> | string;
}

export interface ToolServer {
  /** How the agent reaches it. */
  address: McpServerStdio;
  /** Resolves once the agent has asked for the list of tools. */
  listed: Promise<void>;
  close(): void;
}

/** Every agent can start a tool server on standard input and output, so this joins those to our socket. */
const bridge = `const socket = require("net").connect(process.argv[1]);
process.stdin.pipe(socket).on("close", () => process.exit()).pipe(process.stdout);`;

/** Serves one task's tools on a socket that only its sandbox can see. There is no port, and no secret to leak. */
export async function serveTools(tools: Record<string, Tool>, scratch: string): Promise<ToolServer> {
  const path = socketIn(scratch);
  let onListed: () => void;
  const listed = new Promise<void>((resolve) => {
    onListed = resolve;
  });
  const server = createServer((socket) => {
    serveStdio(() => offer(tools, onListed), { transport: new StdioServerTransport(socket, socket) });
  });
  const address = { name: toolServerName, command: process.execPath, args: ["-e", bridge, path], env: [] };
  return { address, listed, close: await listen(server, path) };
}

function offer(tools: Record<string, Tool>, onListed: () => void): McpServer {
  const mcp = new McpServer({ name: toolServerName, version: "1" });
  mcp.server.registerCapabilities({ tools: {} });
  mcp.server.setRequestHandler("tools/list", () => {
    onListed();
    const described = Object.entries(tools).map(([name, { description, input }]) => ({
      name,
      description,
      inputSchema: inputJsonSchema(input) as Described["inputSchema"],
      // They change nothing on this machine. Without the hint, Codex asks permission for every call.
      annotations: { readOnlyHint: true },
    }));
    return { tools: described };
  });
  mcp.server.setRequestHandler("tools/call", async ({ params }): Promise<CallToolResult> => {
    try {
      const tool = Object.hasOwn(tools, params.name) && tools[params.name];
      if (!tool) throw new Error(`There is no such tool. The tools are: ${Object.keys(tools).join(", ")}.`);
      return { content: [{ type: "text", text: await tool.run(parse(tool.input, params.arguments)) }] };
    } catch (error) {
      return { isError: true, content: [{ type: "text", text: (error as Error).message }] };
    }
  });
  return mcp;
}
