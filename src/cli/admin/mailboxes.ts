import type { Command } from "commander";
import { IntrayError } from "../../contract/errors.ts";
import type { CredentialFile, OwnedMailbox } from "../../contract/operations/owner.ts";
import { type Permission, permissions } from "../../contract/statuses.ts";
import { listAccounts } from "../../services/accounts/accounts.ts";
import { performAs } from "../../services/calls/perform.ts";
import type { Services } from "../../services/services.ts";
import { prepareCredentialFile, saveCredential, serverUrl } from "../credential.ts";
import { findMailbox } from "../names.ts";
import { mistake } from "../terminal/failure.ts";
import { show } from "../terminal/output.ts";
import { safeLine, table } from "../terminal/text.ts";
import { accountOf } from "./accounts.ts";
import { withServices } from "./services.ts";

type Listed = OwnedMailbox & { account: string };

interface CredentialFlags {
  out?: string;
  url?: string;
  name?: string;
}

async function allMailboxes(services: Services, email?: string): Promise<Listed[]> {
  const accounts = email ? [await accountOf(services, email)] : await listAccounts(services.store);
  const lists = accounts.map(async ({ account_id, email }) => {
    const { mailboxes } = await performAs(services, account_id, "list_mailboxes", {});
    return mailboxes.map((mailbox) => ({ ...mailbox, account: email }));
  });
  return (await Promise.all(lists)).flat();
}

async function mailboxNamed(services: Services, name: string): Promise<Listed> {
  const named = (await allMailboxes(services)).map((found) => ({
    id: found.mailbox_id,
    label: found.label,
    found,
  }));
  return findMailbox(named, name, "See `intray admin mailbox list`.").found;
}

/** Makes a credential for the mailbox that `find` gives, and prints or saves it. */
async function issue(
  { out, url, name }: CredentialFlags,
  command: Command,
  find: (services: Services) => Promise<{ account_id: string; mailbox_id: string }>,
): Promise<void> {
  const address = url ? { url: serverUrl(url) } : {};
  if (out) prepareCredentialFile(out);
  const credential = await withServices(command, async (services): Promise<CredentialFile> => {
    const { account_id, mailbox_id } = await find(services);
    return {
      ...(await performAs(services, account_id, "create_credential", { mailbox_id, name })),
      ...address,
    };
  });
  if (!out) return show(credential);
  saveCredential(out, credential);
  const { token: _, ...rest } = credential;
  show({ ...rest, file: out }, () => `Saved the credential of mailbox ${rest.mailbox_id} in ${out}.`);
}

export function create(
  flags: CredentialFlags & { account: string; label: string; permission?: Permission[] },
  command: Command,
): Promise<void> {
  return issue(flags, command, async (services) => {
    const { account_id } = await accountOf(services, flags.account);
    const details = { label: flags.label, permissions: flags.permission };
    return { account_id, ...(await performAs(services, account_id, "create_mailbox", details)) };
  });
}

export function createCredential(name: string, flags: CredentialFlags, command: Command): Promise<void> {
  return issue(flags, command, (services) => mailboxNamed(services, name));
}

export async function list({ account }: { account?: string }, command: Command): Promise<void> {
  const mailboxes = await withServices(command, (services) => allMailboxes(services, account));
  const rows = mailboxes.map(({ mailbox_id, label, account, peers, permissions }) => [
    mailbox_id,
    label,
    account,
    peers.map((peer) => peer.label).join(", ") || "-",
    permissions.join(", ") || "-",
  ]);
  show({ mailboxes }, () =>
    rows.length > 0
      ? table([["ID", "LABEL", "OWNER", "PEERS", "PERMISSIONS"], ...rows])
      : "There are no mailboxes. Make one with `intray admin mailbox create`.",
  );
}

export function pair(oneName: string, otherName: string, _: object, command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const one = await mailboxNamed(services, oneName);
    const other = await mailboxNamed(services, otherName);
    const { invitation } = await performAs(services, other.account_id, "invite_to_mailbox", {
      mailbox_id: other.mailbox_id,
    });
    const { mailbox_id, account_id } = one;
    const peer = await performAs(services, account_id, "pair_mailbox", { mailbox_id, invitation });
    show({ mailbox_id, ...peer }, () => safeLine(`Paired ${one.label} with ${other.label}.`));
  });
}

export function changePermissions(
  name: string,
  { grant = [], revoke = [] }: { grant?: Permission[]; revoke?: Permission[] },
  command: Command,
): Promise<void> {
  const unknown = [...grant, ...revoke].find((permission) => !permissions.includes(permission));
  if (unknown) throw mistake(`${unknown} is not a permission. They are: ${permissions.join(", ")}.`);
  return withServices(command, async (services) => {
    const { account_id, mailbox_id, label, permissions: before } = await mailboxNamed(services, name);
    const held = [...new Set([...before, ...grant])].filter((permission) => !revoke.includes(permission));
    if (grant.length + revoke.length > 0) {
      await performAs(services, account_id, "update_mailbox", { mailbox_id, permissions: held });
    }
    show({ mailbox_id, permissions: held }, () =>
      safeLine(`${label} has ${held.join(" and ") || "no permissions"}.`),
    );
  });
}

export async function listCredentials(name: string | undefined, _: object, command: Command): Promise<void> {
  const mailboxes = await withServices(command, async (services) =>
    name ? [await mailboxNamed(services, name)] : allMailboxes(services),
  );
  const credentials = mailboxes.flatMap(({ mailbox_id, label, credentials }) =>
    credentials.map((credential) => ({ ...credential, mailbox_id, label })),
  );
  const rows = credentials.map(({ credential_id, label, name, created_at, last_used_at }) => [
    credential_id,
    label,
    name,
    created_at.slice(0, 10),
    last_used_at?.slice(0, 10) ?? "never",
  ]);
  show({ credentials }, () =>
    rows.length > 0
      ? table([["ID", "MAILBOX", "NAME", "MADE", "LAST USED"], ...rows])
      : "There are no credentials.",
  );
}

export function revokeCredential(typed: string, _: object, command: Command): Promise<void> {
  const credential_id = typed.trim().toLowerCase();
  return withServices(command, async (services) => {
    const holder = (await allMailboxes(services)).find(({ credentials }) =>
      credentials.some((credential) => credential.credential_id === credential_id),
    );
    if (!holder) {
      throw new IntrayError("not_found", "No credential has that id. See `intray admin credential list`.");
    }
    const { account_id, mailbox_id, label } = holder;
    show(await performAs(services, account_id, "revoke_credential", { mailbox_id, credential_id }), () =>
      safeLine(`Revoked a credential of ${label}.`),
    );
  });
}
