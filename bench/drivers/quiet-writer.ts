import { setTimeout as sleep } from "node:timers/promises";
import type { CredentialFile } from "../../src/contract/operations/owner.ts";
import { bearer, Connection } from "../support/connection.ts";
import { milliseconds } from "../support/numbers.ts";

// Creates one task after another, and tells its parent how long the slowest took when asked.

const { url, token, mailbox_id }: CredentialFile = JSON.parse(process.argv[2] as string);
const connection = new Connection(url);

function create(): Promise<unknown> {
  const task = {
    recipient_id: mailbox_id,
    title: "A task",
    request: "Do it.",
    request_key: crypto.randomUUID(),
  };
  return connection.request("POST", "/v1/tasks", bearer(token), task);
}

let stopping = false;
process.on("message", () => {
  stopping = true;
});
await create();
console.log("ready");
let slowest = 0;
while (!stopping) {
  slowest = Math.max(slowest, await milliseconds(create));
  await sleep(5);
}
process.send?.(slowest);
