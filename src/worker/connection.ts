import type { Credential } from "../client/credential.ts";
import { type AgentClient, type CallOptions, createClient, IntrayError } from "../client/index.ts";
import { repeat } from "../client/retry.ts";

export interface ConnectionEvents {
  /** The server stopped answering, or with no problem, answers again. */
  onChange(problem: string | undefined): void;
  /** The credential was refused, so nothing more can be done. */
  onRefused(error: IntrayError): void;
}

export type Send<Reply> = (client: AgentClient, options: CallOptions) => Promise<Reply>;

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

  /** Tries until the server answers, `signal` aborts or the retries are used up. A write must bring its own request key. */
  async call<Reply>(
    signal: AbortSignal,
    send: Send<Reply>,
    retries = Number.POSITIVE_INFINITY,
  ): Promise<Reply> {
    signal.throwIfAborted();
    try {
      const onRetry = ({ message }: IntrayError): void => this.note(message);
      const reply = await repeat({ retries, onRetry }, signal, () => send(this.client, { signal }));
      this.note(undefined);
      return reply;
    } catch (error) {
      if (isRefusal(error, "unauthenticated")) this.events.onRefused(error);
      throw error;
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
