import type { FastifyRequest } from "fastify";

/** Node's headers, for libraries that speak the Fetch API. */
export function webHeaders({ headers }: FastifyRequest): Headers {
  return new Headers(Object.entries(headers).map(([name, value]) => [name, String(value)]));
}
