import { randomUUID } from "node:crypto";
import { operations } from "../../../src/contract/catalogue.ts";
import { fileOperations } from "../../../src/contract/files.ts";
import { inputJsonSchema } from "../../../src/contract/parse.ts";
import { send } from "./http.ts";

export const everyOperation = [...operations, ...Object.entries(fileOperations)];

/** Arguments that an operation accepts: its required fields, with the `known` value for each name that has one. */
export function sampleArguments({ input }, known) {
  function sample(name, schema) {
    if (name in known) return known[name];
    if (name === "request_key") return randomUUID();
    if (name === "kind") return "message";
    if (name.endsWith("_id")) return "0".repeat(32);
    if (schema.enum) return schema.enum[0];
    if (schema.type === "array") return [sample("", schema.items)];
    if (schema.type !== "object") return { string: "s".repeat(43), boolean: false }[schema.type] ?? 1;
    return Object.fromEntries(
      (schema.required ?? []).map((name) => [name, sample(name, schema.properties[name])]),
    );
  }
  return sample("", inputJsonSchema(input));
}

/** Text that stands in an argument's place as it is, because it is too deep for JSON.stringify. */
export class RawJson {
  constructor(readonly text) {}
}

function toJson(args) {
  const entries = Object.entries(args).filter(([, value]) => value !== undefined);
  const written = entries.map(
    ([name, value]) =>
      `${JSON.stringify(name)}:${value instanceof RawJson ? value.text : JSON.stringify(value)}`,
  );
  return `{${written.join(",")}}`;
}

export function takesJsonBody(name, { route }) {
  return /^(POST|PATCH)/.test(route) && !(name in fileOperations);
}

/** Calls an operation's route, with each argument in the place where it goes. */
export function callRoute(intray, [name, operation], args, credential) {
  const rest = { ...args };
  const asText = (value) =>
    typeof value === "string" ? value : (value?.text ?? String(JSON.stringify(value)));
  const route = operation.route.replace(/\{(\w+)\}/g, (_, name) => {
    rest[name] = undefined;
    return encodeURIComponent(asText(args[name]).toWellFormed());
  });
  if (takesJsonBody(name, operation)) return send(intray, route, { ...credential, body: toJson(rest) });
  const query = Object.entries(rest).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, asText(value)]],
  );
  return send(intray, `${route}?${new URLSearchParams(query)}`, credential);
}

/** Calls an operation's MCP tool, and gives what the route would: a refusal's body is `{error}`. */
export async function callTool(intray, [name], args, credential) {
  const { status, body } = await send(intray, "POST /mcp", {
    ...credential,
    body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${toJson(args)}}}`,
  });
  return { status, body: body.result?.structuredContent ?? body };
}
