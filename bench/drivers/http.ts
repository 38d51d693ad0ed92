// A lifecycle as three HTTP requests. Intray and BullMQ's stand-in API both get exactly these.
import { setTimeout as sleep } from "node:timers/promises";
import { newId } from "../../src/contract/ids.ts";
import type { CredentialFile } from "../../src/contract/operations/owner.ts";
import { bearer, Connection } from "../support/connection.ts";
import { times } from "../support/numbers.ts";
import { type Driver, inFlight, request, result } from "./driver.ts";

export interface Mailboxes {
  url: string;
  requester: CredentialFile;
  worker: CredentialFile;
}

export interface Claimed {
  task_id: string;
  revision: number;
}

export function newKey(): string {
  return newId(Date.now());
}

export async function claim(connection: Connection, { token }: CredentialFile): Promise<Claimed> {
  for (;;) {
    const { task } = JSON.parse(
      await connection.request("POST", "/v1/claims", bearer(token), {
        request_key: newKey(),
        wait_seconds: 50,
      }),
    );
    if (task) return task;
  }
}

export function complete(
  connection: Connection,
  { token }: CredentialFile,
  { task_id, revision }: Claimed,
): Promise<string> {
  const update = { revision, request_key: newKey(), action: "complete", result };
  return connection.request("POST", `/v1/tasks/${task_id}/updates`, bearer(token), update);
}

export function open({ url, requester, worker }: Mailboxes): Driver {
  const connections = times(inFlight, () => new Connection(url));
  const create = (connection: Connection): Promise<string> =>
    connection.request("POST", "/v1/tasks", bearer(requester.token), {
      recipient_id: worker.mailbox_id,
      title: "A task",
      request,
      request_key: newKey(),
    });

  return {
    async work(slot) {
      const connection = connections[slot] as Connection;
      await create(connection);
      await complete(connection, worker, await claim(connection, worker));
    },
    async pickup() {
      const [sender, taker] = connections as [Connection, Connection];
      const claimed = claim(taker, worker).then((task) => ({ task, at: performance.now() }));
      await sleep(3);
      const start = performance.now();
      const [{ task, at }] = await Promise.all([claimed, create(sender)]);
      await complete(taker, worker, task);
      return at - start;
    },
  };
}
