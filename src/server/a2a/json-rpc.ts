import { A2A_ERROR_CODE, JsonRpcRequestMalformedError } from "@a2a-js/sdk/errors";
import type { FastifyRequest } from "fastify";
import { isObject } from "../../contract/json.ts";
import { jsonBody } from "../http/calls.ts";
import type { Binding } from "./binding.ts";
import { type Method, methods } from "./methods.ts";
import { olderMethods } from "./older-methods.ts";
import type { Version } from "./wire.ts";

const methodsOf: Record<Version, Map<string, Method>> = {
  "1.0": new Map(Object.entries(methods)),
  "0.3": new Map(Object.entries(olderMethods)),
};

function malformed(code: keyof typeof A2A_ERROR_CODE, message: string): Error {
  return new JsonRpcRequestMalformedError({ message, envelopeCode: A2A_ERROR_CODE[code] });
}

function envelopeOf(request: FastifyRequest): Record<string, unknown> {
  let body: unknown;
  try {
    body = jsonBody(request);
  } catch (error) {
    throw malformed("PARSE_ERROR", (error as Error).message);
  }
  if (body === undefined) throw malformed("PARSE_ERROR", "The request has no body.");
  if (!isObject(body))
    throw malformed("INVALID_REQUEST", "The body must be one JSON-RPC request, as an object.");
  return body;
}

function methodNamed(name: string, version: Version): Method {
  const method = methodsOf[version].get(name);
  if (method) return method;
  const other = version === "1.0" ? "0.3" : "1.0";
  const advice = methodsOf[other].has(name)
    ? `Send the header A2A-Version: ${other} to use it.`
    : `Its methods are: ${[...methodsOf[version].keys()].join(", ")}.`;
  throw malformed("METHOD_NOT_FOUND", `A2A ${version} has no method ${name.slice(0, 100)}. ${advice}`);
}

/** One for each request, since its reply must repeat its id. */
export function jsonRpc(): Binding {
  let id: string | number | null = null;
  return {
    contentType: "application/json",
    versions: ["1.0", "0.3"],
    open(request) {
      const { jsonrpc, id: sentId = null, method, params } = envelopeOf(request);
      if (sentId !== null && typeof sentId !== "string" && typeof sentId !== "number") {
        throw malformed("INVALID_REQUEST", "id must be text or a number.");
      }
      id = sentId;
      if (jsonrpc !== "2.0") throw malformed("INVALID_REQUEST", 'jsonrpc must be "2.0".');
      if (typeof method !== "string") throw malformed("INVALID_REQUEST", "method must be text.");
      return (scope) => methodNamed(method, scope.version)(scope, params);
    },
    result: (result) => ({ jsonrpc: "2.0", id, result }),
    error: ({ rpc: { status, error } }) => ({ status, body: { jsonrpc: "2.0", id, error } }),
  };
}
