import { Readable } from "node:stream";
import type { FastifyReply } from "fastify";
import { SECOND } from "../../contract/limits.ts";

/** Often enough that proxies keep the connection open, and a client can tell when it has died. */
export const heartbeatSeconds = 15;

export const heartbeat = ":\n\n";

/** Sends server-sent events, and asks for the next only as the reader takes them. */
export function sendEvents(reply: FastifyReply, events: AsyncGenerator<string>): FastifyReply {
  // Heartbeats keep a socket busy, so one that falls still has a reader that stopped reading.
  reply.raw.setTimeout(4 * heartbeatSeconds * SECOND, () => reply.raw.destroy());
  reply.headers({
    "content-type": "text/event-stream",
    "cache-control": "no-store",
    "x-accel-buffering": "no",
  });
  return reply.send(Readable.from(events, { objectMode: false }));
}
