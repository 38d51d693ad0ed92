import { EventEmitter } from "node:events";
import { isObject } from "../../contract/json.ts";
import { type Agent, type Call, callWith } from "../../services/calls/call.ts";

/**
 * A 2025 client that gives up on a request says so in another one, and leaves the first open. That must
 * count as hanging up, or an abandoned claim would take a task. Two clients with one credential may pick
 * the same request id, which at worst ends a wait early.
 */
export class Cancellations {
  readonly #heard = new EventEmitter().setMaxListeners(0);

  /** Answers a message, with a call that also aborts if the client cancels it. */
  async during<Result>(
    call: Call<Agent>,
    message: unknown,
    answer: (call: Call<Agent>) => Promise<Result>,
  ): Promise<Result> {
    const { id, method, params } = isObject(message) ? message : {};
    const topic = (requestId: unknown): string => JSON.stringify([call.caller.credentialId, requestId]);
    if (method === "notifications/cancelled" && isObject(params)) this.#heard.emit(topic(params.requestId));

    const cancelled = new AbortController();
    const cancel = (): void => cancelled.abort();
    this.#heard.on(topic(id), cancel);
    try {
      return await answer(callWith(call, { signal: () => AbortSignal.any([call.signal, cancelled.signal]) }));
    } finally {
      this.#heard.off(topic(id), cancel);
    }
  }
}
