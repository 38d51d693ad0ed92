import type { RuntimeOptions } from "../services/runtime.ts";

export const defaultHost = "127.0.0.1";
export const defaultPort = 7411;

export interface ServerOptions extends Omit<RuntimeOptions, "exclusive" | "log"> {
  log?: RuntimeOptions["log"];
  host?: string;
  /** 0 picks a free one. */
  port?: number;
  /** The addresses of reverse proxies whose X-Forwarded-For is believed. */
  trustProxy?: string[];
  /** Serves /metrics to callers that send this as a bearer token. */
  metricsToken?: string;
}
