import { IntrayError } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import type { Mailbox } from "../../contract/operations/mailbox.ts";
import type { OwnedMailbox } from "../../contract/operations/owner.ts";
import type { Batch } from "../../store/commits/batch.ts";
import { hashToken, newToken } from "../../store/encryption/vault.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import {
  credentialsOfMailboxes,
  eraseCredential,
  insertCredential,
} from "../../store/mailboxes/credentials.ts";
import {
  insertMailbox,
  mailboxesOfAccounts,
  peersOfMailboxes,
  readMailboxes,
  type StoredMailbox,
  updateMailbox,
} from "../../store/mailboxes/mailboxes.ts";
import { readPauses } from "../../store/mailboxes/pauses.ts";
import type { Person } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";

/** A batch may have the row at hand already, and saves a query. */
export async function ownedMailbox(
  source: Connection | Batch,
  accountId: string,
  id: string,
): Promise<StoredMailbox> {
  const mailbox = await ("mailboxes" in source
    ? source.mailboxes.get(id)
    : readMailboxes(source, [id]).then(([row]) => row));
  if (mailbox?.accountId === accountId) return mailbox;
  throw new IntrayError("not_found", "This account has no mailbox with that id.");
}

/** Changes something about a person's own mailbox. */
export function changeMailbox<Result>(
  { commits }: Services,
  owner: Person,
  id: string,
  change: (transaction: Transaction, mailbox: StoredMailbox) => Promise<Result>,
): Promise<Result> {
  return commits.transact(owner, async (transaction) =>
    change(transaction, await ownedMailbox(transaction, owner.id, id)),
  );
}

export async function addCredential(
  transaction: Transaction,
  mailbox_id: string,
  name: string,
  now: number,
  token = newToken(),
): Promise<{ id: string; token: string }> {
  const id = newId(now);
  await insertCredential(transaction, {
    id,
    mailbox_id,
    token_hash: hashToken(token),
    name,
    created_at: now,
    last_used_at: null,
  });
  return { id, token };
}

function groupByMailbox<Row extends { mailbox_id: string }>(rows: Row[]): (id: string) => Row[] {
  const groups = new Map<string, Row[]>(rows.map(({ mailbox_id }) => [mailbox_id, []]));
  for (const row of rows) groups.get(row.mailbox_id)?.push(row);
  return (id) => groups.get(id) ?? [];
}

type Identity = Pick<StoredMailbox, "id" | "accountId" | "label" | "permissions">;

/** Fetches the mailboxes' peers together, and gives the function that describes any one of them. */
async function describer(connection: Connection, ids: string[]): Promise<(mailbox: Identity) => Mailbox> {
  const peersOf = groupByMailbox(await peersOfMailboxes(connection, { ids }));
  return ({ id, accountId, label, permissions }) => ({
    mailbox_id: id,
    account_id: accountId,
    label,
    permissions,
    peers: peersOf(id).map((peer) => ({
      id: peer.id,
      label: peer.label,
      same_owner: peer.account_id === accountId,
    })),
  });
}

export async function listMailboxes(connection: Connection, accountId: string): Promise<OwnedMailbox[]> {
  const mailboxes = await mailboxesOfAccounts(connection, [accountId]);
  const ids = mailboxes.map(({ id }) => id);
  const describe = await describer(connection, ids);
  const credentialsOf = groupByMailbox(await credentialsOfMailboxes(connection, ids));
  return mailboxes.map((mailbox) => ({
    ...describe(mailbox),
    created_at: isoTime(mailbox.createdAt),
    credentials: credentialsOf(mailbox.id).map(({ id, name, created_at, last_used_at }) => ({
      credential_id: id,
      name,
      created_at: isoTime(created_at),
      last_used_at: isoTime(last_used_at),
    })),
  }));
}

export const mailboxHandlers = {
  get_mailbox: async ({ store }, _, { caller }) => (await describer(store, [caller.id]))(caller),

  async list_mailboxes({ store, clock }, _, { caller }) {
    const mailboxes = await listMailboxes(store, caller.id);
    const pauses = await readPauses(
      store,
      store.vault,
      mailboxes.map(({ mailbox_id }) => mailbox_id),
    );
    for (const mailbox of mailboxes) {
      const pause = pauses.get(mailbox.mailbox_id);
      if (pause && pause.until > clock.now())
        mailbox.pause = { cause: pause.cause, reason: pause.reason, until: isoTime(pause.until) };
    }
    return { mailboxes };
  },

  create_mailbox: ({ commits, clock }, { label, permissions }, { caller }) =>
    commits.transact(caller, async (transaction) => {
      const createdAt = clock.now();
      const id = newId(createdAt);
      await insertMailbox(transaction, { id, accountId: caller.id, label, permissions, createdAt });
      return { mailbox_id: id };
    }),

  update_mailbox: (services, { mailbox_id, ...changes }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, async (transaction, mailbox) => {
      const { label = mailbox.label, permissions = mailbox.permissions } = changes;
      await updateMailbox(transaction, { id: mailbox_id, label, permissions });
      return { mailbox_id };
    }),

  create_credential: (services, { mailbox_id, name }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, async (transaction) => {
      const { token } = await addCredential(transaction, mailbox_id, name, services.clock.now());
      return { url: services.url, token, mailbox_id };
    }),

  revoke_credential: (services, { mailbox_id, credential_id }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, async (transaction) => {
      await eraseCredential(transaction, mailbox_id, credential_id);
      return { revoked: true };
    }),
} satisfies Partial<Handlers>;
