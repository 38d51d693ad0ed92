import { Readable } from "node:stream";
import type { FastifyReply } from "fastify";

/** Often enough that proxies keep the connection open, and that either end can tell when the other has gone. */
export const heartbeatSeconds = 15;

export const heartbeat = ":\n\n";

/** Sends server-sent events, and asks for the next only as the reader takes them. */
export function sendEvents(reply: FastifyReply, events: AsyncGenerator<string>): FastifyReply {
  reply.headers({
    "content-type": "text/event-stream",
    "cache-control": "no-store",
    "x-accel-buffering": "no",
  });
  return reply.send(Readable.from(events, { objectMode: false }));
}
