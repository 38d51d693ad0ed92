import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { type OperationName, operations } from "../../contract/catalogue.ts";
import { inputJsonSchema } from "../../contract/parse.ts";
import type { Call } from "../../services/calls/call.ts";
import { perform, refusalFor } from "../../services/calls/perform.ts";
import type { Services } from "../../services/services.ts";

function without(schema: Tool["inputSchema"], names: readonly string[] = []): Tool["inputSchema"] {
  const properties = Object.entries(schema.properties ?? {}).filter(([name]) => !names.includes(name));
  return names.length === 0 ? schema : { ...schema, properties: Object.fromEntries(properties) };
}

/** Output schemas are left out: they would take more of a model's context than all the rest. */
export const tools: Tool[] = operations
  .filter(([, { tool }]) => tool)
  .map(([name, { description, input, repeat, forPrograms }]) => ({
    name,
    description,
    inputSchema: without(inputJsonSchema(input) as Tool["inputSchema"], forPrograms),
    annotations: { readOnlyHint: repeat === "reads" },
  }));

export function isTool(name: string): name is OperationName {
  return tools.some((tool) => tool.name === name);
}

export function toolResult(output: object): CallToolResult {
  return {
    content: [{ type: "text", text: JSON.stringify(output) }],
    structuredContent: output as Record<string, unknown>,
  };
}

export function toolError(services: Services, error: unknown): CallToolResult {
  const refusal = refusalFor(services, error);
  return {
    ...toolResult(refusal.toJSON()),
    isError: true,
    content: [{ type: "text", text: `${refusal.code}: ${refusal.message}` }],
  };
}

export function callTool(
  services: Services,
  name: OperationName,
  sent: unknown,
  call: Call,
): Promise<CallToolResult> {
  return perform(services, name, sent, call).then(toolResult, (error: unknown) => toolError(services, error));
}
