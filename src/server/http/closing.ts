import type { Socket } from "node:net";
import type { FastifyInstance } from "fastify";
import { SECOND } from "../../contract/limits.ts";

const shutdownGrace = 10 * SECOND;

/** Gives the function that stops the app as soon as the requests under way have been answered. */
export function closerOf(app: FastifyInstance): () => Promise<void> {
  const { server } = app;
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));

  return async () => {
    // Node closes only the connections that are idle at this moment, and not those that browsers open ahead of need.
    const closeIdle = setInterval(() => {
      server.closeIdleConnections();
      for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    }, 10);
    const closeAll = setTimeout(() => server.closeAllConnections(), shutdownGrace);
    await app.close();
    clearInterval(closeIdle);
    clearTimeout(closeAll);
  };
}
