import { z } from "zod";
import { IntrayError, invalidArgument } from "./errors.ts";
import { isObject } from "./json.ts";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

const jsonSchemas = new WeakMap<z.ZodType, JsonSchema>();

/** The JSON Schema of what callers send, with every part written in place, as models need it. */
export function inputJsonSchema(schema: z.ZodType): JsonSchema {
  let described = jsonSchemas.get(schema);
  if (!described) {
    const { $schema, ...rest } = z.toJSONSchema(schema, {
      io: "input",
      override: ({ jsonSchema }) => {
        if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      },
    });
    described = rest;
    jsonSchemas.set(schema, described);
  }
  return described;
}

/** Validates what a model, a shell or a query string sent, forgiving the slips that leave one meaning. */
export function parse<Schema extends z.ZodType>(schema: Schema, sent: unknown): z.output<Schema> {
  const parsed = schema.safeParse(tidy(inputJsonSchema(schema), sent ?? {}), { error: explain });
  if (parsed.success) return parsed.data;

  // A misspelt name also shows up as a missing field, and it helps more to report the misspelling.
  const { issues } = parsed.error;
  const issue = (issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0]) as z.core.$ZodIssue;
  const unknownKey = issue.code === "unrecognized_keys" ? issue.keys[0]?.slice(0, 100) : undefined;
  const field = z.core.toDotPath(unknownKey === undefined ? issue.path : [...issue.path, unknownKey]);
  if (field === "") throw new IntrayError("invalid_argument", `The arguments ${issue.message}.`);
  throw invalidArgument(field, `${issue.message}.`);
}

function tidy(schema: JsonSchema, sent: unknown): unknown {
  const expected = schema.anyOf?.[0] ?? schema;
  const type = Array.isArray(expected.type) ? expected.type[0] : expected.type;
  const value = typeof sent === "string" && type && type !== "string" ? fromText(sent) : sent;

  if (Array.isArray(value) && isObject(expected.items)) {
    const items = expected.items;
    return value.map((item) => tidy(items, item));
  }
  if (!isObject(value) || !expected.properties) return value;

  const tidied = { ...value };
  for (const name of Object.keys(value)) {
    if (!Object.hasOwn(expected.properties, name)) continue;
    const property = expected.properties[name] as JsonSchema;
    if (!expected.required?.includes(name) && meansOmitted(property, value[name])) delete tidied[name];
    else tidied[name] = tidy(property, value[name]);
  }
  return tidied;
}

function meansOmitted(property: JsonSchema, value: unknown): boolean {
  if (value === "") return property.minLength !== 0;
  if (value !== null) return value === undefined;
  return !property.type?.includes("null") && !property.anyOf?.some(({ type }) => type === "null");
}

function fromText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const typeNames: Record<string, string> = {
  int: "a whole number",
  number: "a number",
  string: "text",
  boolean: "true or false",
  array: "a list",
  object: "an object",
};

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  const units: Record<string, string> = { array: " items", string: " characters" };
  const size = (bound: string, limit: unknown, origin: string): string =>
    `must ${origin in units ? "have" : "be"} ${bound} ${limit}${units[origin] ?? ""}`;

  if (issue.input === undefined || issue.input === null) return "is required";
  switch (issue.code) {
    case "invalid_type":
      return `must be ${typeNames[issue.expected] ?? issue.expected}`;
    case "invalid_value":
      return `must be one of: ${issue.values.join(", ")}`;
    case "too_big":
      return size("at most", issue.maximum, issue.origin);
    case "too_small":
      return size("at least", issue.minimum, issue.origin);
    case "unrecognized_keys":
      return `is not a known field. The fields are: ${Object.keys((issue.inst as z.ZodObject).shape).join(", ") || "none"}`;
    default:
      return undefined;
  }
}
