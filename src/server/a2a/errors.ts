import {
  A2A_ERROR_CODE,
  A2AError,
  ERROR_INFO_TYPE,
  RequestMalformedError,
  restStatusFor,
  TaskNotFoundError,
  toJsonRpcError,
  toRestErrorBody,
} from "@a2a-js/sdk/errors";
import { type ErrorCode, errorStatuses, IntrayError } from "../../contract/errors.ts";
import { refusalFor } from "../../services/calls/perform.ts";
import type { Services } from "../../services/services.ts";
import { inOurWords } from "../http/app.ts";

type A2aErrorClass = new (options: { message: string; metadata: Record<string, string> }) => A2AError;

/** An error as each binding spells it, with the HTTP status and headers that carry it. */
export interface Failure {
  headers: Record<string, string | number>;
  rpc: { status: number; error: object };
  rest: { status: number; error: object };
}

const counterparts: Partial<Record<ErrorCode, A2aErrorClass>> = {
  invalid_argument: RequestMalformedError,
  idempotency_conflict: RequestMalformedError,
  task_not_found: TaskNotFoundError,
  not_found: TaskNotFoundError,
};

/** The names that google.rpc.Status gives to HTTP statuses. Our 409s that get this far are full quotas. */
const statusNames: Record<number, string> = {
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  409: "RESOURCE_EXHAUSTED",
  413: "RESOURCE_EXHAUSTED",
  429: "RESOURCE_EXHAUSTED",
  500: "INTERNAL",
  503: "UNAVAILABLE",
};

/** JSON-RPC leaves this code to servers, and A2A does not use it. */
const serverError = -32000;

function translate({ code, message, details: { field } }: IntrayError, Counterpart: A2aErrorClass): A2AError {
  return new Counterpart({ message, metadata: { code, ...(field && { field }) } });
}

/** For a call that the task's state may not allow. A2A names that error after the call, where we name the state. */
export function ifStateForbids(Counterpart: A2aErrorClass, advice = ""): (error: unknown) => never {
  const codes: ErrorCode[] = ["invalid_task_transition", "task_already_finished", "task_expired"];
  return (error) => {
    if (!(error instanceof IntrayError) || !codes.includes(error.code)) throw error;
    throw translate(new IntrayError(error.code, `${error.message} ${advice}`.trim()), Counterpart);
  };
}

function a2aFailure(error: A2AError): Failure {
  const status = restStatusFor(error);
  return {
    headers: {},
    rpc: { status: 200, error: toJsonRpcError(error) },
    rest: { status, error: toRestErrorBody(error, status).error },
  };
}

/** A2A leaves these to HTTP, where clients and proxies look for them. */
function httpFailure({ code, message, details: { retry_after } }: IntrayError): Failure {
  const status = errorStatuses[code];
  const details = [{ "@type": ERROR_INFO_TYPE, reason: code.toUpperCase(), domain: "intray" }];
  const rpcCode = status >= 500 ? A2A_ERROR_CODE.INTERNAL_ERROR : serverError;
  return {
    headers: {
      ...(retry_after !== undefined && { "retry-after": retry_after }),
      ...(code === "unauthenticated" && { "www-authenticate": "Bearer" }),
    },
    rpc: { status, error: { code: rpcCode, message, data: details } },
    rest: { status, error: { code: status, status: statusNames[status], message, details } },
  };
}

/** What a caller may be told of anything that was thrown. */
export function failureOf(services: Services, error: unknown): Failure {
  if (error instanceof A2AError) return a2aFailure(error);
  const refusal = refusalFor(services, inOurWords(error));
  const Counterpart = counterparts[refusal.code];
  return Counterpart ? a2aFailure(translate(refusal, Counterpart)) : httpFailure(refusal);
}
