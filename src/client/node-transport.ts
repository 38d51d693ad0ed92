import http from "node:http";
import type { HttpReply, Transport } from "./transport.ts";

/** `node:http` rather than `fetch`, which is slower to load and several times dearer for each call. */
export function nodeTransport(url: string, headers: Record<string, string>): Transport {
  const base = new URL(url);
  const { request, Agent } = base.protocol === "https:" ? process.getBuiltinModule("node:https") : http;
  const agent = new Agent({ keepAlive: true });
  const host = base.hostname.replace(/^\[|\]$/g, "");
  const prefix = base.pathname.replace(/\/$/, "");
  const jsonHeaders = { ...headers, "content-type": "application/json" };

  return ({ method, path, body, timeoutMs, signal }) =>
    new Promise<HttpReply>((resolve, reject) => {
      const sent = request(
        {
          agent,
          host,
          port: base.port,
          method,
          path: prefix + path,
          headers: body === undefined ? headers : jsonHeaders,
          timeout: timeoutMs,
          signal,
        },
        (reply) => {
          let text = "";
          reply.setEncoding("utf8");
          reply.on("data", (chunk: string) => {
            text += chunk;
          });
          reply.on("end", () => resolve({ status: reply.statusCode as number, body: text }));
          reply.on("error", reject);
        },
      );
      sent.on("timeout", () => sent.destroy(new Error("it did not answer in time")));
      sent.on("error", reject);
      sent.end(body);
    });
}
