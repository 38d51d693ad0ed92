import type { OperationName } from "../contract/catalogue.ts";
import type { ErrorBody } from "../contract/errors.ts";
import { limits } from "../contract/limits.ts";
import { packable } from "../contract/packable.ts";
import { routes } from "../contract/routes.ts";
import { errorIn, type Fields, fromReply, type Send, sendOver, toRequest } from "./methods.ts";
import type { Transport } from "./transport.ts";

interface Waiting {
  name: OperationName;
  args: Fields;
  json: string;
  resolve(reply: unknown): void;
  reject(error: unknown): void;
}

/** Fewer than a pack may hold, so that the server can start on one pack while the next is being made. */
const packSize = limits.callsInPack / 2;

/** A pack of calls this long still fits in a body, at three bytes a character. */
const longestCall = limits.bodyBytes / limits.callsInPack / 4;

/** Sends the calls that are made in one turn of the event loop in one request. A lone call goes as it is. */
export function packing(transport: Transport): Send {
  const alone = sendOver(transport);
  let waiting: Waiting[] = [];

  function flush(): void {
    const calls = waiting;
    waiting = [];
    if (calls.length === 1) calls[0]?.resolve(alone(calls[0].name, calls[0].args));
    if (calls.length > 1) sendPack(calls).catch((error: unknown) => calls.map(({ reject }) => reject(error)));
  }

  async function sendPack(calls: Waiting[]): Promise<void> {
    const body = `{"calls":[${calls.map(({ json }) => json)}]}`;
    const { replies } = fromReply(await transport({ ...toRequest(routes.pack_calls, {}), body })) as {
      replies: Fields[];
    };
    calls.forEach(({ name, args, resolve, reject }, index) => {
      const reply = replies[index] as Fields;
      // A failed task has an error too, among its other fields.
      const refusal = reply.error && !reply.task_id ? (reply as unknown as ErrorBody) : undefined;
      // Its reply was too large for the pack. Sending it again is safe, since every call here can be repeated.
      if (refusal?.error.field === "calls") resolve(alone(name, args));
      else if (refusal) reject(errorIn(refusal));
      // Nothing waits in a pack, so a claim that found no task does its waiting alone.
      else resolve(reply.task === null && args.wait_seconds ? alone(name, args) : reply);
    });
  }

  return (name, args, signal) => {
    // A call that can be aborted needs a connection of its own to hang up.
    if (signal || !packable.some((one) => one === name)) return alone(name, args, signal);
    const json = JSON.stringify({ operation: name, arguments: args });
    if (json.length > longestCall) return alone(name, args);
    return new Promise((resolve, reject) => {
      const count = waiting.push({ name, args, json, resolve, reject });
      if (count === 1) setImmediate(flush);
      if (count === packSize) flush();
    });
  };
}
