import type { FastifyRequest } from "fastify";
import ipaddr from "ipaddr.js";
import { type OperationName, operations } from "../../contract/catalogue.ts";
import { IntrayError } from "../../contract/errors.ts";
import { routes } from "../../contract/routes.ts";
import { countAttempt, type GuardedAction } from "../../services/sign-in/attempts.ts";
import type { Site } from "../site.ts";
import { routePattern } from "./api.ts";

export const unauthenticatedRequestsPerMinute = 600;

/** The operations that need no credential and yet cost something, which have lower limits of their own. */
const costly: Partial<Record<OperationName, GuardedAction>> = {
  sign_up: "password",
  start_connection: "connection",
};

/**
 * Limits, for each address, the calls that need no credential and the calls that lack a good one. A good
 * credential is never refused for its address: a revoked agent often shares one with all the others.
 * It covers only the routes that are added after it.
 */
export function limitUnauthenticated({ app, services }: Site): void {
  const open = new Map(
    operations
      .filter(([, { callers }]) => callers === "anyone")
      .map(([name]) => [`${routes[name].method} ${routePattern(routes[name])}`, name]),
  );

  function spend(kind: string, request: FastifyRequest): void {
    const complaint = `Too many requests ${kind} came from this address.`;
    services.rateLimits.spend(`${kind} ${addressOf(request)}`, unauthenticatedRequestsPerMinute, complaint);
  }

  app.addHook("onRoute", (route) => {
    const name = open.get(`${route.method} ${route.url}`);
    if (name) {
      route.onRequest = async (request) =>
        costly[name]
          ? countAttempt(services, costly[name], addressOf(request))
          : spend("without a credential", request);
    }
    route.errorHandler ??= async (error: unknown, request) => {
      if (error instanceof IntrayError && error.code === "unauthenticated") {
        spend("with a wrong or missing credential", request);
      }
      throw error;
    };
  });
}

/** One subscriber has a whole /64 of IPv6 addresses. `ip` heeds X-Forwarded-For only from a named proxy. */
export function addressOf({ ip }: FastifyRequest): string {
  return ipaddr.isValid(ip) ? ipaddr.process(ip).toByteArray().slice(0, 8).join() : "unknown";
}
