import { setTimeout as sleep } from "node:timers/promises";
import type { Credential } from "../client/credential.ts";
import { type AgentClient, type CallOptions, createClient, IntrayError } from "../client/index.ts";
import { SECOND } from "../contract/limits.ts";

export interface ConnectionEvents {
  /** The server stopped answering, or with no problem, answers again. */
  onChange(problem: string | undefined): void;
  /** The credential was refused, so nothing more can be done. */
  onRefused(error: IntrayError): void;
}

const passing = new Set(["unavailable", "rate_limited", "internal"]);
const longestPause = 2 * SECOND;

/** The worker's line to the server, which outlasts any outage. */
export class Connection {
  private readonly client: AgentClient;
  private lost = false;

  constructor(
    credential: Credential,
    private readonly events: ConnectionEvents,
  ) {
    this.client = createClient({ ...credential, retries: 0 });
  }

  /** Tries until the server answers or `signal` aborts. A write must bring its own request key. */
  async call<Reply>(
    signal: AbortSignal,
    send: (client: AgentClient, options: CallOptions) => Promise<Reply>,
  ): Promise<Reply> {
    for (let pause = 100; ; pause = Math.min(2 * pause, longestPause)) {
      signal.throwIfAborted();
      try {
        const reply = await send(this.client, { signal });
        this.note(undefined);
        return reply;
      } catch (error) {
        if (isRefusal(error, "unauthenticated")) this.events.onRefused(error);
        signal.throwIfAborted();
        if (!(error instanceof IntrayError && passing.has(error.code))) throw error;
        this.note(error.message);
        const asked = (error.details.retry_after ?? 0) * SECOND;
        await sleep(Math.max(asked, pause), undefined, { signal }).catch(() => {});
      }
    }
  }

  private note(problem: string | undefined): void {
    if (this.lost === (problem !== undefined)) return;
    this.lost = !this.lost;
    this.events.onChange(problem);
  }
}

/** With no codes, any refusal by the server counts. */
export function isRefusal(error: unknown, ...codes: IntrayError["code"][]): error is IntrayError {
  return error instanceof IntrayError && (codes.length === 0 || codes.includes(error.code));
}
