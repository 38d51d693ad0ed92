import type { Command } from "commander";
import type { Credential } from "../../client/credential.ts";
import { type AgentClient, type Client, createClient } from "../../client/index.ts";
import { idPattern } from "../../contract/ids.ts";
import { readCredential } from "../credential.ts";
import { findMailbox } from "../names.ts";
import { printsJson } from "../terminal/output.ts";

export function credentialOf(command: Command): Promise<Credential> {
  return readCredential(command.optsWithGlobals().config);
}

export async function clientOf(command: Command): Promise<AgentClient> {
  // Enough to ride out a restart, and still say within a second that the server is down.
  return createClient({ ...(await credentialOf(command)), retries: 3 });
}

async function knownMailboxes(client: Client): Promise<{ id: string; label: string }[]> {
  const { mailbox_id, label, peers } = await client.getMailbox();
  return [...peers, { id: mailbox_id, label }];
}

/** The id of the peer, or of the mailbox itself, that was named by id or label. */
export async function idOf(client: Client, name: string): Promise<string> {
  if (idPattern.test(name.trim().toLowerCase())) return name;
  const known = await knownMailboxes(client);
  const labels = known.map(({ label }) => label).join(", ");
  return findMailbox(
    known,
    name,
    `You can reach: ${labels}. To reach another, pair the two on the website, or with \`intray mailbox invite\`.`,
  ).id;
}

export type Labels = (id: string) => string;

/** Looks up mailboxes' labels for a person to read. Output for a program shows ids, and skips the request. */
export async function labelsFor(client: Client): Promise<Labels> {
  const known = printsJson() ? [] : await knownMailboxes(client).catch(() => []);
  return (id) => known.find((mailbox) => mailbox.id === id)?.label ?? id;
}
