import { z } from "zod";
import { operations } from "../../contract/catalogue.ts";
import { errorStatuses } from "../../contract/errors.ts";
import { fileOperations } from "../../contract/files.ts";
import type { Callers, Operation } from "../../contract/operation.ts";
import { routeOf } from "../../contract/operation.ts";
import { inputJsonSchema } from "../../contract/parse.ts";
import { version } from "../../contract/version.ts";

const security: Record<Callers, object[]> = {
  agent: [{ token: [] }],
  person: [{ cookie: [] }],
  "agent or person": [{ token: [] }, { cookie: [] }],
  anyone: [],
};

const asBytes = { content: { "application/octet-stream": {} } };

const errorBody = z.object({
  error: z.object({
    code: z.enum(Object.keys(errorStatuses)),
    message: z.string(),
    field: z.string().optional(),
    current_revision: z.int().optional(),
    retry_after: z.int().optional(),
  }),
});

export function openApiDocument(url: string): object {
  const paths: Record<string, object> = {};
  for (const [name, operation] of [...operations, ...Object.entries(fileOperations)]) {
    const { method, path } = routeOf(operation);
    paths[path] = { ...paths[path], [method.toLowerCase()]: describe(name, operation) };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Intray", version },
    servers: [{ url }],
    paths,
    components: {
      responses: { Error: reply("A refusal. Nothing was changed.", errorBody) },
      securitySchemes: {
        token: { type: "http", scheme: "bearer", description: "A mailbox's token." },
        cookie: {
          type: "apiKey",
          in: "header",
          name: "Cookie",
          description: "From POST /api/auth/sign-in/email.",
        },
      },
    },
  };
}

function describe(name: string, operation: Operation): object {
  const { description, callers, input, output } = operation;
  const { method, path } = routeOf(operation);
  const { properties = {}, required = [] } = inputJsonSchema(input);
  const hasBody = (method === "POST" || method === "PATCH") && operation !== fileOperations.upload_file;
  const place = (field: string): string =>
    path.includes(`{${field}}`) ? "path" : hasBody ? "body" : "query";
  const fields = Object.entries(properties);
  const body = {
    type: "object",
    properties: Object.fromEntries(fields.filter(([field]) => place(field) === "body")),
    required: required.filter((field) => place(field) === "body"),
    additionalProperties: false,
  };
  return {
    operationId: name,
    description,
    security: security[callers],
    parameters: fields
      .filter(([field]) => place(field) !== "body")
      .map(([field, schema]) => ({
        name: field,
        in: place(field),
        required: required.includes(field),
        // A list in a query is one JSON text.
        ...(typeof schema === "object" && schema.type === "array" ? asJson(schema) : { schema }),
      })),
    requestBody: hasBody
      ? { required: body.required.length > 0, ...asJson(body) }
      : method === "POST"
        ? asBytes
        : undefined,
    responses: {
      200:
        operation === fileOperations.download_file
          ? { description: "The file.", ...asBytes }
          : reply("Done.", output),
      default: { $ref: "#/components/responses/Error" },
    },
  };
}

function reply(description: string, body: z.ZodType): object {
  // Described as input, which leaves objects open: later versions may add fields.
  return { description, ...asJson(inputJsonSchema(body)) };
}

function asJson(schema: object): object {
  return { content: { "application/json": { schema } } };
}
