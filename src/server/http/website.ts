import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import helmet from "@fastify/helmet";
import serveFiles from "@fastify/static";
import { IntrayError } from "../../contract/errors.ts";
import type { Site } from "../site.ts";

const built = join(dirname(createRequire(import.meta.url).resolve("intray/package.json")), "dist/web");

const notAPage = /^\/(v1|api|mcp|a2a|assets|metrics|\.well-known)(\/|\?|$)/;

export function addWebsite({ app, services }: Site): void {
  app.register(async (website) => {
    await website.register(helmet, {
      contentSecurityPolicy: {
        useDefaults: false,
        directives: {
          defaultSrc: ["'self'"],
          imgSrc: ["'self'", "blob:"],
          objectSrc: ["'none'"],
          baseUri: ["'none'"],
          formAction: ["'self'"],
          frameAncestors: ["'none'"],
        },
      },
      frameguard: { action: "deny" },
      // With no-referrer, browsers may hide the Origin that a person's changes must carry.
      referrerPolicy: { policy: "same-origin" },
      hsts: services.url.startsWith("https:") && { includeSubDomains: false },
    });
    await website.register(serveFiles, {
      root: built,
      wildcard: false,
      preCompressed: true,
      cacheControl: false,
      // An asset's name holds a hash of its content.
      setHeaders: (response, file) =>
        response.setHeader(
          "cache-control",
          file.startsWith(join(built, "assets")) ? "max-age=31536000, immutable" : "no-cache",
        ),
    });
    website.setNotFoundHandler(({ method, url }, reply) => {
      if ((method === "GET" || method === "HEAD") && !notAPage.test(url)) return reply.sendFile("index.html");
      throw new IntrayError("not_found", `There is no such ${method} route. /openapi.json lists them all.`);
    });
  });
}
