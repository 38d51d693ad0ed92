import type { IncomingHttpHeaders } from "node:http";
import {
  CLIENT_CAPABILITIES_META_KEY,
  classifyInboundRequest,
  isJsonContentType,
  isSpecType,
  type JSONRPCRequest,
  SERVER_INFO_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import type { OperationName } from "../../contract/catalogue.ts";
import type { Call } from "../../services/calls/call.ts";
import type { Services } from "../../services/services.ts";
import { serverInfo } from "./server.ts";
import { callTool, isTool } from "./tools.ts";

/** A tool call that uses no extension, which is nearly all that agents send. */
export interface DirectCall {
  id: JSONRPCRequest["id"];
  name: OperationName;
  sent: unknown;
  modern: boolean;
}

const modernVersion = "2026-07-28";

/**
 * The SDK builds a server and a web request for each message, which costs more than the call itself. This
 * picks out the calls that can do without them. The SDK's own functions say whether a message is valid, and
 * the SDK answers whatever is not picked, so nothing here refuses anything.
 */
export function asDirectCall(headers: IncomingHttpHeaders, body: unknown): DirectCall | undefined {
  if (!isJsonContentType(headers["content-type"] ?? null) || !isSpecType.CallToolRequest(body))
    return undefined;
  const { name, arguments: sent = {}, _meta, ...others } = body.params;
  if (!isTool(name) || Object.keys(others).length > 0 || !("id" in body)) return undefined;

  const [version, method, named] = ["mcp-protocol-version", "mcp-method", "mcp-name"].map(
    (header) => headers[header] as string | undefined,
  );
  const { kind } = classifyInboundRequest({
    httpMethod: "POST",
    protocolVersionHeader: version,
    mcpMethodHeader: method,
    mcpNameHeader: named,
    body,
  });
  const capabilities = _meta?.[CLIENT_CAPABILITIES_META_KEY] as { extensions?: object } | undefined;
  const mayWantHandle = name === "create_task" && capabilities?.extensions !== undefined;
  const modern =
    kind === "modern" && version === modernVersion && !!method && named === name && !mayWantHandle;
  const older = kind === "legacy" && SUPPORTED_PROTOCOL_VERSIONS.includes(version ?? "");
  return modern || older ? { id: body.id as DirectCall["id"], name, sent, modern } : undefined;
}

export async function answerDirectCall(
  services: Services,
  { id, name, sent, modern }: DirectCall,
  call: Call,
): Promise<object> {
  const result = await callTool(services, name, sent, call);
  if (modern)
    Object.assign(result, { resultType: "complete", _meta: { [SERVER_INFO_META_KEY]: serverInfo } });
  return { jsonrpc: "2.0", id, result };
}
