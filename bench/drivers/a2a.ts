import { bearer, Connection } from "../support/connection.ts";
import { times } from "../support/numbers.ts";
import { type Driver, inFlight, request, result } from "./driver.ts";
import { claim, complete, type Mailboxes, newKey } from "./http.ts";

/** Blocking sends. The SDK's server does the work in its own process; Intray's is done by a worker out here. */
export function open({ url, requester, worker }: Partial<Mailboxes> & { url: string }): Driver {
  const senders = times(inFlight, () => new Connection(url));
  const headers = `${bearer(requester?.token ?? "none")}a2a-version: 1.0\r\n`;
  if (worker) {
    times(inFlight, async () => {
      for (const connection = new Connection(url); ; )
        await complete(connection, worker, await claim(connection, worker));
    });
  }
  return {
    async work(slot) {
      const message = { messageId: newKey(), role: "ROLE_USER", parts: [{ text: request }] };
      const send = { jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } };
      const reply = await (senders[slot] as Connection).request(
        "POST",
        `/a2a/${worker?.mailbox_id ?? "agent"}/`,
        headers,
        send,
      );
      if (!reply.includes("TASK_STATE_COMPLETED") || !reply.includes(result)) throw new Error(reply);
    },
  };
}
