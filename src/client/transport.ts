import type { Method } from "../contract/operation.ts";

export interface HttpRequest {
  method: Method;
  /** With its query string. */
  path: string;
  body?: string;
  /** How long the server may stay silent before the request counts as lost. */
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface HttpReply {
  status: number;
  body: string;
}

/** Carries one request to the server. It rejects only when no whole reply arrived. */
export type Transport = (request: HttpRequest) => Promise<HttpReply>;
