import type { FastifyRequest } from "fastify";
import type { Failure } from "./errors.ts";
import type { Scope } from "./scope.ts";
import type { Version } from "./wire.ts";

/** How one request's call, result and error are written in HTTP. */
export interface Binding {
  contentType: string;
  versions: Version[];
  /** Reads the request, and gives the call that it makes. */
  open(request: FastifyRequest): (scope: Scope) => Promise<object | null>;
  result(result: object | null): unknown;
  error(failure: Failure): { status: number; body: object };
}
