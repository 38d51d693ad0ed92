import { IntrayError } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import type { Mailbox } from "../../contract/operations/mailbox.ts";
import type { OwnedMailbox } from "../../contract/operations/owner.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import { hashToken, newToken } from "../../store/encryption/vault.ts";
import type { Connection, Transaction } from "../../store/engines/engine.ts";
import {
  mailboxesOfAccounts,
  peersOfMailboxes,
  readMailboxes,
  type StoredMailbox,
} from "../../store/mailboxes/mailboxes.ts";
import type { Handlers, Person } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";

export async function ownedMailbox(
  connection: Connection,
  accountId: string,
  id: string,
): Promise<StoredMailbox> {
  const [mailbox] = await readMailboxes(connection, [id]);
  if (mailbox?.accountId === accountId) return mailbox;
  throw new IntrayError("not_found", "This account has no mailbox with that id.");
}

/** Changes something about a person's own mailbox, and makes it tell at once. */
export async function changeMailbox<Result>(
  { store, agents }: Services,
  owner: Person,
  id: string,
  change: (transaction: Transaction, mailbox: StoredMailbox) => Promise<Result>,
): Promise<Result> {
  const result = await store.write(async (transaction) => {
    const mailbox = await ownedMailbox(transaction, owner.id, id);
    await touchAccount(transaction, owner.id);
    return change(transaction, mailbox);
  });
  agents.forget();
  return result;
}

export async function addCredential(
  { insert }: Transaction,
  mailbox_id: string,
  name: string,
  now: number,
  token = newToken(),
): Promise<{ id: string; token: string }> {
  const id = newId(now);
  await insert("credentials", [
    { id, mailbox_id, token_hash: hashToken(token), name, created_at: now, last_used_at: null },
  ]);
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
  const credentialsOf = groupByMailbox(
    await connection.db
      .selectFrom("credentials")
      .selectAll()
      .where(connection.oneOf("mailbox_id", ids))
      .orderBy("id")
      .execute(),
  );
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

  list_mailboxes: async ({ store }, _, { caller }) => ({ mailboxes: await listMailboxes(store, caller.id) }),

  create_mailbox: ({ store, clock }, { label, permissions }, { caller }) =>
    store.write(async (transaction) => {
      const id = newId(clock.now());
      await transaction.insert("mailboxes", [
        {
          id,
          account_id: caller.id,
          label,
          permissions: JSON.stringify([...new Set(permissions)]),
          created_at: clock.now(),
          last_sequence: 0,
        },
      ]);
      await touchAccount(transaction, caller.id);
      return { mailbox_id: id };
    }),

  update_mailbox: (services, { mailbox_id, label, permissions }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, async ({ update }, mailbox) => {
      await update("mailboxes", [
        {
          id: mailbox_id,
          label: label ?? mailbox.label,
          permissions: JSON.stringify([...new Set(permissions ?? mailbox.permissions)]),
        },
      ]);
      return { mailbox_id };
    }),

  create_credential: (services, { mailbox_id, name }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, async (transaction) => {
      const { token } = await addCredential(transaction, mailbox_id, name, services.clock.now());
      return { url: services.url, token, mailbox_id };
    }),

  revoke_credential: (services, { mailbox_id, credential_id }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, async ({ db }) => {
      await db
        .deleteFrom("credentials")
        .where("mailbox_id", "=", mailbox_id)
        .where("id", "=", credential_id)
        .execute();
      return { revoked: true };
    }),
} satisfies Partial<Handlers>;
