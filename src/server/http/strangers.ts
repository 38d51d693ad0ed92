import type { FastifyRequest } from "fastify";
import ipaddr from "ipaddr.js";
import { operations } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import { routes } from "../../contract/routes.ts";
import type { Site } from "../site.ts";
import { routePattern } from "./api.ts";

export const strangerRequestsPerMinute = 600;

/**
 * Limits, for each address, the calls that need no credential and the calls that lack a good one. A good
 * credential is never refused for its address: a revoked agent often shares one with all the others.
 */
export function limitStrangers({ app, services }: Site): void {
  const open = new Set(
    operations
      .filter(([, { callers }]) => callers === "anyone")
      .map(([name]) => `${routes[name].method} ${routePattern(routes[name])}`),
  );

  async function spend(kind: string, request: FastifyRequest): Promise<void> {
    try {
      services.rateLimits.spend(`${kind} ${addressOf(request)}`, strangerRequestsPerMinute);
    } catch (error) {
      const message = `Too many requests ${kind} came from this address. Try again shortly.`;
      throw new IntrayError("rate_limited", message, (error as IntrayError).details);
    }
  }

  app.addHook("onRoute", (route) => {
    if (open.has(`${route.method} ${route.url}`)) {
      route.onRequest = [
        route.onRequest ?? [],
        (request: FastifyRequest) => spend("without a credential", request),
      ].flat();
    }
    route.errorHandler ??= async (error: unknown, request) => {
      if (error instanceof IntrayError && error.code === "unauthenticated") {
        await spend("with a wrong or missing credential", request);
      }
      throw error;
    };
  });
}

/** One subscriber has a whole /64 of IPv6 addresses. `ip` heeds X-Forwarded-For only from a named proxy. */
export function addressOf({ ip }: FastifyRequest): string {
  return ipaddr.isValid(ip) ? ipaddr.process(ip).toByteArray().slice(0, 8).join() : "unknown";
}
