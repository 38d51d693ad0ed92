import type { Command } from "commander";
import { createClient, type Message, watchMessages } from "../../client/index.ts";
import { type Status, statusTable } from "../../contract/statuses.ts";
import { stopSignal } from "../signals.ts";
import { paint, print, printsJson, show, tell, toJson } from "../terminal/output.ts";
import { indent, lines, localTime, quoted, safeLine, table } from "../terminal/text.ts";
import { clientOf, credentialOf, idOf, type Labels, labelsFor } from "./mailbox.ts";
import { type Fields, Request, snakeCased } from "./request.ts";

const historyLost = "Some messages are no longer kept. `intray mailbox task list` shows where tasks stand.";

export async function identity(_: Fields, command: Command): Promise<void> {
  show(await (await clientOf(command)).getMailbox(), ({ mailbox_id, label, permissions, peers }) =>
    lines(
      `${paint("bold", safeLine(label))}  ${safeLine(mailbox_id)}`,
      permissions.length > 0 && safeLine(`Permissions: ${permissions.join(", ")}`),
      peers.length > 0
        ? `Peers:\n${indent(table(peers.map(({ id, label, same_owner }) => [id, label, same_owner ? "" : "(another owner)"])))}`
        : "No peers yet. `intray mailbox invite` makes an invitation.",
    ),
  );
}

export async function invite(_: Fields, command: Command): Promise<void> {
  show(await (await clientOf(command)).createPeerInvitation(), ({ invitation }) =>
    lines(
      "Run this as the other mailbox, within 10 minutes:",
      indent(safeLine(`intray mailbox pair ${invitation}`)),
    ),
  );
}

export async function pair(invitation: string, _: Fields, command: Command): Promise<void> {
  const peer = await (await clientOf(command)).acceptPeerInvitation({ invitation });
  show(peer, () => safeLine(`Paired with ${peer.label} (${peer.peer_id}).`));
}

export async function unpair(peer: string, _: Fields, command: Command): Promise<void> {
  const client = await clientOf(command);
  show(await client.disconnectPeer({ peer_id: await idOf(client, peer) }), () => "Unpaired.");
}

export async function send(peer: string, text: string, flags: Fields, command: Command): Promise<void> {
  const client = await clientOf(command);
  const request = new Request(command, {
    ...snakeCased(flags),
    recipient_id: await idOf(client, peer),
    text,
  });
  show(await request.keyedBy("request_key").send(client.sendMessage), describeSent);
}

export async function reply(message_id: string, text: string, _: Fields, command: Command): Promise<void> {
  show(await (await clientOf(command)).replyToMessage({ message_id, text }), describeSent);
}

export async function read({ after, ...flags }: Fields, command: Command): Promise<void> {
  const client = await clientOf(command);
  const page = await new Request(command, { ...snakeCased(flags), after_sequence: after }).send(
    client.readMessages,
  );
  const labels = await labelsFor(client);
  show(page, ({ messages, next_sequence, history_lost }) =>
    lines(
      history_lost && historyLost,
      ...messages.map((message) => describeMessage(message, labels)),
      messages.length > 0
        ? paint("dim", safeLine(`For newer ones, add --after ${next_sequence}`))
        : "No messages.",
    ),
  );
}

export async function watch({ after }: { after?: number }, command: Command): Promise<void> {
  const credential = await credentialOf(command);
  const labels = await labelsFor(createClient({ ...credential, retries: 0 }));
  const messages = watchMessages(credential, {
    after_sequence: after,
    signal: stopSignal(),
    onConnect: () => tell("Watching for messages."),
    onHistoryLost: () => tell(historyLost),
    onDisconnect: () => tell("The server is not answering. Nothing will be missed."),
  });
  for await (const message of messages)
    print(printsJson() ? toJson(message, 0) : describeMessage(message, labels));
}

function describeSent({ id, duplicate }: { id: string; duplicate: boolean }): string {
  return safeLine(`${duplicate ? "Already sent" : "Sent"} message ${id}.`);
}

function describeMessage(message: Message, labels: Labels): string {
  const { id, sequence, sender_id, sender_type, text, created_at, task_id } = message;
  const start = paint("dim", safeLine(`${sequence} ${localTime(created_at)}`));
  if (!task_id) {
    const sender = sender_id ? labels(sender_id) : sender_type;
    return lines(`${start} ${safeLine(`Message ${id} from ${sender}`)}`, quoted(text));
  }
  const { status, title, note } = JSON.parse(text) as { status: Status; title: string; note: string | null };
  return lines(
    `${start} ${safeLine(`Task ${task_id} ${statusTable[status].label}: ${title}`)}`,
    note && quoted(note),
  );
}
