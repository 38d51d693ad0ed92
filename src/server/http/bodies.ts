import type { ServerResponse } from "node:http";
import type { FastifyReply, FastifyRequest } from "fastify";
import { limits } from "../../contract/limits.ts";
import { smallBytes } from "../../services/calls/capacity.ts";
import type { Site } from "../site.ts";
import { callOf, shareOf } from "./calls.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    /** The route reads its body from the socket itself. */
    streamsBody?: true;
  }
}

/**
 * Leaves a large body in its socket until its account has room for it, and closes a connection that stalls in
 * the middle of a body, in either direction. It covers only the routes that are added after it.
 */
export function limitBodies(site: Site): void {
  const { app } = site;
  app.decorateRequest("share", null);
  app.addHook("preParsing", (request, reply, payload, done) => {
    const { "content-length": length, "transfer-encoding": isChunked } = request.headers;
    const bytes = Math.min(Number(length ?? (isChunked ? limits.bodyBytes : 0)), limits.bodyBytes);
    if (bytes <= smallBytes) return done(null, payload);
    makeRoom(request, reply, bytes).then(() => done(null, payload), done);
  });
  app.addHook("onSend", (_, reply, payload, done) => {
    if (typeof payload !== "string" || payload.length > smallBytes) closeIfStalled(reply.raw);
    done(null, payload);
  });

  async function makeRoom(request: FastifyRequest, reply: FastifyReply, bytes: number): Promise<void> {
    // A wrong credential is refused by the route, in its own protocol's words.
    const caller = await callOf(site, request, reply).then(
      ({ caller }) => caller,
      () => undefined,
    );
    // An upload is read as fast as it is stored, and is limited by number instead.
    if (!request.routeOptions.config.streamsBody)
      await shareOf(site, request, reply, caller).reserveBody(bytes);
    closeIfStalled(reply.raw);
    request.raw.once("end", () => reply.raw.setTimeout(0));
  }
}

function closeIfStalled(response: ServerResponse): void {
  response.setTimeout(limits.stalledFor, () => response.destroy());
}
