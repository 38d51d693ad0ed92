import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";

export const eras = ["2025", "2026"];

/** The official client, connected as a mailbox. `call` gives a tool's JSON, or throws its error text. */
export async function mcpClient(url, { token }, era = "2026", options = {}) {
  const client = new Client(
    { name: "test", version: "1" },
    { ...(era === "2026" && { versionNegotiation: { mode: "auto" } }), ...options },
  );
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit }));
  onTestFinished(() => client.close());
  async function call(name, args = {}) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: args });
    if (isError) throw new Error(content[0].text);
    return structuredContent;
  }
  return { client, call };
}
