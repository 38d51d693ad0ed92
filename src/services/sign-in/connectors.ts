import { IntrayError } from "../../contract/errors.ts";
import { HOUR, limits, MINUTE } from "../../contract/limits.ts";
import { server } from "../../core/task.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import { hashToken } from "../../store/encryption/vault.ts";
import {
  clientName,
  connectorsOf,
  deadConnectors,
  eraseCredentials,
  eraseExpiredTokens,
  eraseUnusedClients,
  liveAccessTokens,
} from "../../store/sign-in/connectors.ts";
import { eraseExpiredSignIns } from "../../store/sign-in/sessions.ts";
import type { Agent, Person } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import { addCredential, changeMailbox } from "../mailboxes/mailboxes.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";

/** better-auth dates its rows by the system's clock, so this module judges them by that clock too. */
export const lifetimes = {
  code: 10 * MINUTE,
  accessToken: HOUR,
  refreshToken: limits.credentialIdleLifetime,
};

/** No plain token has a dot in it. */
export const accessTokenPrefix = "access.";

const unusedClientsKept = 1000;

export async function agentOfAccessToken({ store, agents }: Services, token: string): Promise<Agent> {
  const hash = hashToken(token.slice(accessTokenPrefix.length));
  const [live] = await liveAccessTokens(store, { hash, now: isoTime(Date.now()) });
  if (live) return agents.byCredential(live.referenceId);
  throw new IntrayError(
    "unauthenticated",
    "This access token is wrong, expired or revoked. Refresh it, or connect again.",
  );
}

export interface Grant {
  mailboxId: string;
  clientId: string;
  redirectUri: string;
}

/** Makes the credential that an app's tokens stand for, and gives its id. Nobody learns its own token. */
export function grantMailbox(
  services: Services,
  owner: Person,
  { mailboxId, clientId, redirectUri }: Grant,
): Promise<string> {
  return changeMailbox(services, owner, mailboxId, async (transaction) => {
    const name = connectorName(await clientName(transaction, clientId), new URL(redirectUri));
    return (await addCredential(transaction, mailboxId, name, services.clock.now())).id;
  });
}

/** An app may call itself anything, so the place that received the grant stands beside its name. */
function connectorName(claimed: string | undefined, { hostname, protocol }: URL): string {
  const name = [...(claimed ?? "").replace(/[\p{C}\s]+/gu, " ").trim()].slice(0, 50).join("");
  return `${name || "App"} (${protocol.startsWith("http") ? hostname : protocol})`;
}

/** The sign-in library goes by this machine's clock. A recent jump of that clock must erase nothing. */
function erasureTime({ clock }: Services): number {
  return Math.min(Date.now(), clock.trustedNow());
}

/** Ends the grants whose tokens are all revoked or expired, and with them whatever they subscribed to. */
export async function endDeadConnectors(services: Services): Promise<void> {
  const { store, commits } = services;
  const now = erasureTime(services);
  const dead = await deadConnectors(store, isoTime(now), isoTime(now - lifetimes.code));
  if (dead.length === 0) return;
  await commits.transact(server, async (transaction) => {
    const ids = dead.map(({ referenceId }) => referenceId);
    await eraseCredentials(transaction, ids);
    for (const { userId } of dead) touchAccount(transaction, userId);
  });
}

/** Erases what sign-in and OAuth have left behind. */
export async function tidyUp(services: Services): Promise<void> {
  await endDeadConnectors(services);
  await services.commits.transact(server, async (transaction) => {
    const now = isoTime(erasureTime(services));
    await eraseExpiredSignIns(transaction, now);
    await eraseExpiredTokens(transaction, now);
    await eraseUnusedClients(transaction, unusedClientsKept);
  });
}

export const connectorHandlers = {
  list_connectors: async ({ store }, _, { caller }) => ({
    connectors: (await connectorsOf(store, caller.id)).map((row) => ({
      credential_id: row.id,
      mailbox_id: row.mailbox_id,
      name: row.name,
      client_id: row.clientId,
      created_at: isoTime(row.created_at),
      last_used_at: isoTime(row.last_used_at),
    })),
  }),
} satisfies Partial<Handlers>;
