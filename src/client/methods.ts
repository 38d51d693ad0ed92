import type { Arguments, Catalogue, OperationName, Output } from "../contract/catalogue.ts";
import { type ErrorBody, IntrayError } from "../contract/errors.ts";
import { newId } from "../contract/ids.ts";
import { limits, SECOND } from "../contract/limits.ts";
import type { Route } from "../contract/operation.ts";
import { routes } from "../contract/routes.ts";
import { type RetryOptions, retrying } from "./retry.ts";
import type { HttpReply, HttpRequest, Transport } from "./transport.ts";

export interface CallOptions {
  signal?: AbortSignal;
}

type CamelCase<Name> = Name extends `${infer Head}_${infer Tail}`
  ? `${Head}${Capitalize<CamelCase<Tail>>}`
  : Name;

/** The client makes up a request key when the caller gives none. */
export type CallArguments<Name extends OperationName> = Catalogue[Name]["repeat"] extends {
  keyedBy: "request_key";
}
  ? Omit<Arguments<Name>, "request_key"> & { request_key?: string }
  : Arguments<Name>;

type Call<Name extends OperationName> =
  Record<string, never> extends CallArguments<Name>
    ? (args?: CallArguments<Name>, options?: CallOptions) => Promise<Output<Name>>
    : (args: CallArguments<Name>, options?: CallOptions) => Promise<Output<Name>>;

/** One method for each operation: `create_task` is `createTask`. Refusals throw an `IntrayError`. */
export type Client = { [Name in OperationName as CamelCase<Name>]: Call<Name> };

export type Fields = Record<string, unknown>;

const silenceAllowed = (limits.waitSeconds + 20) * SECOND;

/** Tries one call once. */
export type Send = (name: OperationName, args: Fields, signal?: AbortSignal) => Promise<unknown>;

export function sendOver(transport: Transport): Send {
  return async (name, args, signal) => fromReply(await transport(toRequest(routes[name], args, signal)));
}

export function clientOver(
  transport: Transport,
  retry: RetryOptions = {},
  send = sendOver(transport),
): Client {
  const methods = (Object.entries(routes) as [OperationName, Route][]).map(([name, route]) => [
    name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
    (args: Fields = {}, { signal }: CallOptions = {}) => {
      const keyed = withKey(route, args);
      return retrying(route.repeat === "acts again" ? { retries: 0 } : retry, signal, () =>
        send(name, keyed, signal),
      );
    },
  ]);
  return Object.fromEntries(methods) as Client;
}

/** The key is fixed before the first try, so that every retry is the same action. */
export function withKey({ repeat }: Route, args: Fields): Fields {
  if (typeof repeat === "string") return args;
  return { ...args, [repeat.keyedBy]: args[repeat.keyedBy] ?? newId(Date.now()) };
}

export function toRequest(
  { method, path: template }: Route,
  args: Fields,
  signal?: AbortSignal,
): HttpRequest {
  const rest = { ...args };
  const path = template.replace(/\{(\w+)\}/g, (_, name: string) => {
    if (!rest[name]) throw new IntrayError("invalid_argument", `${name} is required.`, { field: name });
    const segment = encodeURIComponent(String(rest[name]));
    rest[name] = undefined;
    return segment;
  });
  const request = { method, path, signal, timeoutMs: silenceAllowed };
  if (method === "POST" || method === "PATCH") return { ...request, body: JSON.stringify(rest) };

  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(rest)) {
    if (value === undefined || value === null) continue;
    query.set(name, typeof value === "string" ? value : JSON.stringify(value));
  }
  return query.size === 0 ? request : { ...request, path: `${path}?${query}` };
}

export function fromReply({ status, body }: HttpReply): unknown {
  let parsed: Partial<ErrorBody> | undefined;
  try {
    parsed = JSON.parse(body);
  } catch {
    // A proxy's error page, or another program on that port: reported below.
  }
  if (status === 200 && parsed) return parsed;
  if (status === 413 && !parsed?.error?.code) {
    throw new IntrayError(
      "too_large",
      "A proxy in front of Intray refused this as too large. Raise its limit on request bodies.",
    );
  }
  if (!parsed?.error?.code) throw new Error(`the address answered ${status}, but not as Intray does`);
  throw errorIn(parsed as ErrorBody);
}

export function errorIn({ error: { code, message, ...details } }: ErrorBody): IntrayError {
  return new IntrayError(code, message, details);
}
