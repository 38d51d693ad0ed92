import { setMaxListeners } from "node:events";
import { nodeWebhookSender } from "@modelcontextprotocol/server/ext/events/node";
import { invalidArgument } from "../../contract/errors.ts";
import { addressProblem, allowedOrigins } from "./addresses.ts";

export interface Post {
  headers: Record<string, string>;
  body: string | Uint8Array;
}

export interface Failure {
  /** As MCP Events names it. */
  reason: "connection_refused" | "timeout" | "tls_error" | "http_4xx" | "http_5xx" | "challenge_failed";
  /** Both participants of a task may read this, so it never quotes the receiver or its address. */
  message: string;
  status?: number;
}

export type Answer = { failure?: undefined; body: string } | { failure: Failure };

const silences = {
  connection_refused: "Could not connect. The receiver is down, or its address is unknown or not public.",
  timeout: "The receiver did not answer within 5 seconds.",
  tls_error: "The receiver's TLS certificate or handshake is not valid.",
};

/** The SDK's sender looks the name up for each post, and connects only to addresses that it found public. */
const send = nodeWebhookSender();

/** Every webhook and alert is posted through here. */
export class Sender {
  #allowed = new Set<string>();
  readonly #stopping = new AbortController();

  constructor() {
    setMaxListeners(0, this.#stopping.signal);
  }

  allow(origins: string[]): void {
    this.#allowed = allowedOrigins(origins);
  }

  /** Gives the URL in its usual spelling, or refuses it. */
  check(url: string, field = "url"): string {
    if (!URL.canParse(url)) throw invalidArgument(field, "must be a whole https:// address.");
    const problem = addressProblem(new URL(url), this.#allowed);
    if (problem) throw invalidArgument(field, problem);
    return new URL(url).href;
  }

  async post(url: string, { headers, body }: Post): Promise<Answer> {
    const outcome = await send({
      url,
      headers: { "user-agent": "Intray", ...headers },
      // It hands the body to node:http as it is, so bytes do as well as text.
      body: body as string,
      trusted: this.#allowed.has(new URL(url).origin),
      signal: this.#stopping.signal,
    });
    if ("error" in outcome) return { failure: { reason: outcome.error, message: silences[outcome.error] } };
    const { status } = outcome;
    if (status >= 200 && status < 300) return outcome;
    const redirect = status >= 300 && status < 400 ? " Redirects are not followed." : "";
    const message = `The receiver answered ${status}.${redirect}`;
    return { failure: { reason: status >= 500 ? "http_5xx" : "http_4xx", message, status } };
  }

  get stopped(): boolean {
    return this.#stopping.signal.aborted;
  }

  /** Cuts off the posts under way. */
  stop(): void {
    this.#stopping.abort();
  }
}
