import type { IncomingHttpHeaders } from "node:http";
import {
  CLIENT_CAPABILITIES_META_KEY,
  PROTOCOL_VERSION_META_KEY,
  SERVER_INFO_META_KEY,
} from "@modelcontextprotocol/server";
import type { OperationName } from "../../contract/catalogue.ts";
import { isObject } from "../../contract/json.ts";
import type { Call } from "../../services/calls/call.ts";
import type { Services } from "../../services/services.ts";
import { serverInfo } from "./server.ts";
import { callTool, isTool } from "./tools.ts";

/** A well-formed tool call that uses no extension, which is nearly all that agents send. */
export interface PlainCall {
  id: string | number;
  name: OperationName;
  sent: unknown;
  modern: boolean;
}

const modernVersion = "2026-07-28";
const olderVersions: unknown[] = ["2025-06-18", "2025-11-25"];

function hasOnly(value: Record<string, unknown>, ...names: string[]): boolean {
  return Object.keys(value).every((name) => names.includes(name));
}

/**
 * The SDK builds a server and a web request for each message, which costs more than the call itself.
 * This only recognises: anything unusual or wrong gives undefined, and the SDK answers it.
 */
export function asPlainCall(headers: IncomingHttpHeaders, message: unknown): PlainCall | undefined {
  if (!isObject(message) || !hasOnly(message, "jsonrpc", "id", "method", "params")) return undefined;
  const { jsonrpc, id, method, params } = message;
  if (jsonrpc !== "2.0" || method !== "tools/call" || headers["content-type"] !== "application/json")
    return undefined;
  if (typeof id !== "string" && !Number.isSafeInteger(id)) return undefined;
  if (!isObject(params) || !hasOnly(params, "name", "arguments", "_meta")) return undefined;
  const { name, arguments: sent = {}, _meta: meta = {} } = params;
  if (typeof name !== "string" || !isTool(name) || !isObject(sent) || !isObject(meta)) return undefined;

  const version = headers["mcp-protocol-version"];
  const capabilities = meta[CLIENT_CAPABILITIES_META_KEY];
  const modern =
    version === modernVersion &&
    meta[PROTOCOL_VERSION_META_KEY] === version &&
    headers["mcp-method"] === method &&
    headers["mcp-name"] === name &&
    isObject(capabilities) &&
    !(name === "create_task" && capabilities.extensions);
  const older = olderVersions.includes(version) && !(PROTOCOL_VERSION_META_KEY in meta);
  return modern || older ? { id: id as PlainCall["id"], name, sent, modern } : undefined;
}

export async function answerPlainCall(
  services: Services,
  { id, name, sent, modern }: PlainCall,
  call: Call,
): Promise<object> {
  const result = await callTool(services, name, sent, call);
  if (modern)
    Object.assign(result, { resultType: "complete", _meta: { [SERVER_INFO_META_KEY]: serverInfo } });
  return { jsonrpc: "2.0", id, result };
}
