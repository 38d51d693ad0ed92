import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { select, text } from "@clack/prompts";
import { type Client, createClient } from "../../client/index.ts";
import { readCredential } from "../../worker/config/config.ts";
import { savedCredentials } from "../credential.ts";
import { findMailbox } from "../names.ts";
import { mistake } from "../terminal/failure.ts";
import { answerTo } from "../terminal/questions.ts";
import { safeLine } from "../terminal/text.ts";

export interface RequesterFlags {
  requester?: string;
  invitation?: string;
}

export interface Requester {
  id: string;
  label: string;
  /** Its credential, if that is how it was named. */
  file?: string;
}

export const canAsk = Boolean(process.stdin.isTTY && process.stderr.isTTY);
export const terminal = { output: process.stderr };

const howToName =
  "Give --requester a peer's label or id or the requester's credential file, or give --invitation the " +
  "code that `intray mailbox invite` makes.";

/** The mailbox whose tasks the worker will run, paired with the worker's if it was not yet. */
export async function chooseRequester(
  worker: Client,
  { requester, invitation }: RequesterFlags,
): Promise<Requester> {
  if (invitation) return accept(worker, invitation);
  const { peers } = await worker.getMailbox();
  if (requester) {
    const isFile = existsSync(requester) && !peers.some(({ label }) => label === requester);
    return isFile ? pairWith(worker, resolve(requester)) : findMailbox(peers, requester, howToName);
  }
  if (!canAsk) {
    if (peers.length === 1) return peers[0] as Requester;
    throw mistake(
      `The worker's mailbox has ${peers.length} peers, so whose tasks should it run? ${howToName}`,
    );
  }

  const files = savedCredentials();
  const options = [
    ...peers.map(({ id, label }) => ({ value: id, label: safeLine(label), hint: id })),
    ...files.map((file) => ({ value: file, label: basename(file, ".json"), hint: `pair with ${file}` })),
    { value: "", label: "Another mailbox" },
  ];
  const chosen =
    options.length > 1 && (await answerTo(select({ message: "Whose tasks?", options, ...terminal })));
  if (chosen)
    return files.includes(chosen) ? pairWith(worker, chosen) : findMailbox(peers, chosen, howToName);
  const message = "The requester's credential file, or an invitation from it (`intray mailbox invite`)";
  const typed = (await answerTo(text({ message, ...terminal }))).trim();
  return /^[\w-]{43}$/.test(typed) ? accept(worker, typed) : pairWith(worker, resolve(typed));
}

async function pairWith(worker: Client, file: string): Promise<Requester> {
  const { invitation } = await createClient(readCredential({ mailboxConfig: file })).createPeerInvitation();
  return { ...(await accept(worker, invitation)), file };
}

async function accept(worker: Client, invitation: string): Promise<Requester> {
  const { peer_id: id, label } = await worker.acceptPeerInvitation({ invitation });
  return { id, label };
}
