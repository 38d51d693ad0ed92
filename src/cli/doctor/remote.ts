import { createClient } from "../../client/index.ts";
import { clientOver } from "../../client/methods.ts";
import { nodeTransport } from "../../client/node-transport.ts";
import { SECOND } from "../../contract/limits.ts";
import { isLoopback } from "../../contract/loopback.ts";
import { type Finding, ok, warning } from "../../worker/finding.ts";
import { readCredential } from "../credential.ts";
import { checkPrivate } from "./private-file.ts";

const patience = 10 * SECOND;

export async function* checkServer(url: string): AsyncGenerator<Finding> {
  const transport = nodeTransport(url, {});
  const client = clientOver((request) => transport({ ...request, timeoutMs: patience }), { retries: 0 });
  const { needed } = await client.getSetup();
  yield ok(`Intray answers at ${url}.`);
  if (needed) yield warning("It has no account yet. Open the link that `intray serve` printed.");
  const { protocol, hostname } = new URL(url);
  if (protocol === "http:" && !isLoopback(hostname)) {
    yield warning("Tokens and passwords cross the network unencrypted. Serve it behind an HTTPS proxy.");
  }
}

export async function* checkCredential(file: string): AsyncGenerator<Finding> {
  const credential = await readCredential(file);
  yield* checkPrivate(file);
  yield* checkServer(credential.url);
  const { label, mailbox_id, peers } = await createClient({ ...credential, retries: 0 }).getMailbox();
  yield ok(`The token works, for the mailbox "${label}" (${mailbox_id}).`);
  yield peers.length > 0
    ? ok(`It is paired with ${peers.map((peer) => `"${peer.label}"`).join(", ")}.`)
    : warning(
        "It has no peers to exchange tasks with. Pair it on the website, or with `intray mailbox invite`.",
      );
}
