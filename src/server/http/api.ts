import type { FastifyRequest } from "fastify";
import { operations } from "../../contract/catalogue.ts";
import { invalidArgument } from "../../contract/errors.ts";
import type { Route } from "../../contract/operation.ts";
import { routes } from "../../contract/routes.ts";
import { perform } from "../../services/calls/perform.ts";
import { lazily } from "../lazily.ts";
import type { Site } from "../site.ts";
import { callOf, objectBody } from "./calls.ts";

/** A route for each operation in the catalogue. */
export function addApi(site: Site): void {
  const { app, services } = site;
  for (const [name] of operations) {
    const { method } = routes[name];
    app.route({
      method,
      url: routePattern(routes[name]),
      async handler(request, reply) {
        const call = await callOf(site, request, reply);
        if (method === "GET") reply.header("cache-control", "no-store");
        return perform(services, name, argumentsOf(request), call);
      },
    });
  }
  const document = lazily(async () => (await import("./openapi.ts")).openApiDocument(services.url));
  app.get("/openapi.json", document);
}

export function routePattern({ path }: Route): string {
  return path.replace(/\{(\w+)\}/g, ":$1");
}

/** The path, the query and the body, as one object. */
export function argumentsOf(request: FastifyRequest): object {
  const body = objectBody(request);
  const inUrl: Record<string, string> = { ...(request.query as object), ...(request.params as object) };
  for (const name in inUrl) {
    const repeated = (typeof body[name] === "string" ? body[name] : "").trim().toLowerCase();
    if (repeated !== "" && repeated !== String(inUrl[name]).trim().toLowerCase()) {
      throw invalidArgument(name, "has one value in the URL and another in the body.");
    }
  }
  return { ...body, ...inUrl };
}
