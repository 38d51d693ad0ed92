import type { Arguments, Catalogue, OperationName, Output } from "../contract/catalogue.ts";
import { type ErrorBody, IntrayError } from "../contract/errors.ts";
import { newId } from "../contract/ids.ts";
import { limits, SECOND } from "../contract/limits.ts";
import type { Route } from "../contract/operation.ts";
import { routes } from "../contract/routes.ts";
import type { HttpReply, HttpRequest, Transport } from "./transport.ts";

export interface CallOptions {
  signal?: AbortSignal;
}

export interface RetryOptions {
  /** How often to send a call again after a lost reply, `unavailable` or `rate_limited`. Default: 5. */
  retries?: number;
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
const longestPause = 5 * SECOND;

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

export async function retrying<Result>(
  { retries = 5 }: RetryOptions,
  signal: AbortSignal | undefined,
  attempt: () => Promise<Result>,
): Promise<Result> {
  for (let tries = 0; ; tries++) {
    try {
      return await attempt();
    } catch (cause) {
      signal?.throwIfAborted();
      const error = cause instanceof IntrayError ? cause : unreachable(cause as Error);
      const pause = pauseAfter(error, tries);
      if (tries >= retries || pause === undefined) throw error;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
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
  if (!parsed?.error?.code) throw new Error(`the address answered ${status}, but not as Intray does`);
  throw errorIn(parsed as ErrorBody);
}

export function errorIn({ error: { code, message, ...details } }: ErrorBody): IntrayError {
  return new IntrayError(code, message, details);
}

function unreachable(cause: NodeJS.ErrnoException): IntrayError {
  const reason = cause.message || cause.code;
  return new IntrayError(
    "unavailable",
    `Cannot reach Intray: ${reason}. Check the address, and that the server is running (\`intray serve\`).`,
  );
}

/** Undefined when another try would get the same answer, or is too far off to sit and wait for. */
function pauseAfter({ code, details }: IntrayError, tries: number): number | undefined {
  if (code !== "unavailable" && code !== "rate_limited") return undefined;
  const asked = (details.retry_after ?? 0) * SECOND;
  if (asked > longestPause) return undefined;
  return Math.max(asked, Math.min(100 * 2 ** tries, longestPause)) * (1 + Math.random() / 4);
}
