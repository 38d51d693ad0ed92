import { randomInt } from "node:crypto";
import { IntrayError } from "../../contract/errors.ts";
import { MINUTE } from "../../contract/limits.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import { unauthenticatedLane } from "../../store/commits/commit-queue.ts";
import { hashToken, newToken } from "../../store/encryption/vault.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import { readMailboxes, type StoredMailbox } from "../../store/mailboxes/mailboxes.ts";
import {
  type ConnectionRequest,
  eraseExpiredRequests,
  findRequest,
} from "../../store/sign-in/connections.ts";
import type { Person } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import { addCredential, ownedMailbox } from "../mailboxes/mailboxes.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import { countAttempt } from "./attempts.ts";

const lifetime = 10 * MINUTE;

/** From RFC 8628: no digits to mistake for letters, and no vowels to spell words with. */
const alphabet = "BCDFGHJKLMNPQRSTVWXZ";

function newCode(): string {
  return tidyCode(Array.from({ length: 8 }, () => alphabet[randomInt(alphabet.length)]).join(""));
}

function tidyCode(typed: string): string {
  const letters = typed.toUpperCase().replace(/[^\p{L}\p{N}]/gu, "");
  return `${letters.slice(0, 4)}-${letters.slice(4)}`;
}

async function pendingRequest(
  { store, clock }: Services,
  connection: Connection,
  code: string,
): Promise<ConnectionRequest> {
  const hash = store.vault.fingerprint(tidyCode(code));
  const request = await findRequest(connection, "code_hash", hash, clock.now());
  if (request?.status === "pending") return request;
  throw new IntrayError(
    "not_found",
    "That code is wrong, used or out of date. Check it, or run `intray connect` again.",
  );
}

async function requestWithSecret(
  { clock }: Services,
  connection: Connection,
  hash: string,
): Promise<ConnectionRequest> {
  const request = await findRequest(connection, "secret_hash", hash, clock.now());
  if (request) return request;
  throw new IntrayError("not_found", "The code ran out of time. Run `intray connect` again.");
}

function answer(services: Services, person: Person, code: string, mailboxId: string | null): Promise<void> {
  countAttempt(services, "code", person.id);
  return services.commits.transact(person, async (transaction) => {
    const { secret_hash } = await pendingRequest(services, transaction, code);
    if (mailboxId) await ownedMailbox(transaction, person.id, mailboxId);
    const status = mailboxId ? "confirmed" : "declined";
    await transaction.update("connections", [{ secret_hash, status, mailbox_id: mailboxId }]);
    transaction.announce(`connection:${secret_hash}`);
  });
}

/**
 * The asker's secret becomes the token. So no token is ever stored to await collection, and a retry after
 * a lost reply gets the same one.
 */
async function issueCredential(services: Services, transaction: Transaction, secret: string): Promise<void> {
  const hash = hashToken(secret);
  const { status, name, mailbox_id } = await requestWithSecret(services, transaction, hash);
  if (status !== "confirmed") return;
  const [mailbox] = (await readMailboxes(transaction, [mailbox_id as string])) as [StoredMailbox];
  await addCredential(transaction, mailbox.id, name, services.clock.now(), secret);
  await transaction.update("connections", [{ secret_hash: hash, status: "connected" }]);
  touchAccount(transaction, mailbox.accountId);
}

export const connectionHandlers = {
  start_connection: ({ store, commits, url }, { name }) =>
    commits.submit({
      lane: unauthenticatedLane,
      async run({ transaction, now }) {
        const [code, secret] = [newCode(), newToken()];
        await eraseExpiredRequests(transaction, now);
        await transaction.insert("connections", [
          {
            secret_hash: hashToken(secret),
            code_hash: store.vault.fingerprint(code),
            name,
            status: "pending",
            mailbox_id: null,
            expires_at: now + lifetime,
          },
        ]);
        const page = `${url}/connect`;
        return {
          code,
          secret,
          url: page,
          url_with_code: `${page}#${code}`,
          expires_at: isoTime(now + lifetime),
        };
      },
    }),

  async finish_connection(services, { secret, wait_seconds }, call) {
    const { store, commits, waits, url } = services;
    const hash = hashToken(secret);
    const { status, mailbox_id } = await waits.watch(
      {
        topic: `connection:${hash}`,
        seconds: wait_seconds,
        read: () => requestWithSecret(services, store, hash),
        isNews: (request) => request.status !== "pending",
      },
      // The secret is this call's only credential, and each read checks it.
      { caller: undefined, share: call.share, signal: call.signal, reauthenticate: async () => {} },
    );
    if (status === "pending" || status === "declined") return { status };
    if (status === "confirmed")
      await commits.submit({
        lane: unauthenticatedLane,
        run: ({ transaction }) => issueCredential(services, transaction, secret),
      });
    return { status: "connected", credential: { url, token: secret, mailbox_id: mailbox_id as string } };
  },

  async get_connection(services, { code }, { caller }) {
    countAttempt(services, "code", caller.id);
    const { name, expires_at } = await pendingRequest(services, services.store, code);
    return {
      code: tidyCode(code),
      name,
      created_at: isoTime(expires_at - lifetime),
      expires_at: isoTime(expires_at),
    };
  },

  async confirm_connection(services, { code, mailbox_id }, { caller }) {
    await answer(services, caller, code, mailbox_id);
    return { status: "confirmed" };
  },

  async decline_connection(services, { code }, { caller }) {
    await answer(services, caller, code, null);
    return { status: "declined" };
  },
} satisfies Partial<Handlers>;
