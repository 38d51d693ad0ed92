import { clientOver } from "../../../src/client/methods.ts";
import type { Transport } from "../../../src/client/transport.ts";
import { type ErrorCode, IntrayError } from "../../../src/contract/errors.ts";
import { fetchFromServer } from "./fetch.ts";

const fetchTransport: Transport = async ({ method, path, body, timeoutMs, signal }) => {
  const timeout = AbortSignal.timeout(timeoutMs);
  const reply = await fetchFromServer(path, {
    method,
    body,
    headers: body === undefined ? {} : { "content-type": "application/json" },
    signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
  });
  return { status: reply.status, body: await reply.text() };
};

/** Few retries, because a person is watching and would rather be told. */
export const retry = { retries: 2 };

export const api = clientOver(fetchTransport, retry);

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is IntrayError {
  return error instanceof IntrayError && codes.includes(error.code);
}
