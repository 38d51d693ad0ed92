import type { ClientRequest, IncomingMessage } from "node:http";
import type { HttpReply, HttpRequest, Transport } from "./transport.ts";

/** Begins a request. The caller writes its body and ends it. */
export type Open = (
  request: Omit<HttpRequest, "body">,
  extraHeaders?: Record<string, string | number>,
) => { sent: ClientRequest; reply: Promise<IncomingMessage> };

/** It uses `node:http`, because `fetch` is slower to load and takes several times the CPU for each call. */
export function opener(url: string, headers: Record<string, string>): Open {
  const base = new URL(url);
  // Not imported: on Node 22 and later, importing node:http also loads all of fetch.
  const { request, Agent } = process.getBuiltinModule(
    base.protocol === "https:" ? "node:https" : "node:http",
  ) as typeof import("node:http");
  const agent = new Agent({ keepAlive: true });
  const host = base.hostname.replace(/^\[|\]$/g, "");
  const prefix = base.pathname.replace(/\/$/, "");

  return ({ method, path, timeoutMs, signal }, extraHeaders) => {
    const sent = request({
      agent,
      host,
      port: base.port,
      method,
      path: prefix + path,
      headers: { ...headers, ...extraHeaders },
      timeout: timeoutMs,
      signal,
    });
    sent.on("timeout", () => sent.destroy(new Error("it did not answer in time")));
    return {
      sent,
      reply: new Promise((resolve, reject) => sent.on("response", resolve).on("error", reject)),
    };
  };
}

export function wholeReply(reply: IncomingMessage): Promise<HttpReply> {
  return new Promise((resolve, reject) => {
    let body = "";
    reply.setEncoding("utf8");
    reply.on("data", (chunk: string) => {
      body += chunk;
    });
    reply.on("end", () => resolve({ status: reply.statusCode as number, body }));
    reply.on("error", reject);
  });
}

const asJson = { "content-type": "application/json" };

export function nodeTransport(url: string, headers: Record<string, string>): Transport {
  const open = opener(url, headers);
  return (request) => {
    const { sent, reply } = open(request, request.body === undefined ? undefined : asJson);
    sent.end(request.body);
    return reply.then(wholeReply);
  };
}
