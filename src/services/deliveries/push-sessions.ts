import type { AlertChannel } from "../../contract/operations/deliveries.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import {
  eraseSubscriptions,
  openSubscription,
  type Subscription,
  sealSettings,
  subscriptionsTo,
} from "../../store/deliveries/subscriptions.ts";
import type { Transaction } from "../../store/engines/engine.ts";
import { liveSession } from "../../store/sign-in/sessions.ts";
import type { Person } from "../calls/call.ts";
import type { Services } from "../services.ts";
import type { AlertSettings } from "./alerts.ts";

/**
 * A browser gets alerts only while it is signed in. Its channel names its session, and the session is looked up
 * before each alert, so that it makes no difference how or where the session ended.
 */
export interface SessionSettings extends AlertSettings {
  /** The hash of the session's token. A channel stored by 0.1.0 has none until its browser next opens the site. */
  session?: string;
}

/** No token has this hash, so a channel that names it is paused. */
const endedSession = "ended";

export async function isPaused({ store }: Services, { session }: SessionSettings): Promise<boolean> {
  return session !== undefined && !(await liveSession(store, session));
}

export async function sessionView(
  services: Services,
  person: Person,
  settings: SessionSettings,
): Promise<AlertChannel["session"]> {
  if (settings.session === undefined) return null;
  if (settings.session === person.session) return "current";
  return (await isPaused(services, settings)) ? "ended" : "other";
}

type Channel = Subscription<SessionSettings>;

async function channelsOf(
  { store, clock }: Services,
  transaction: Transaction,
  accountId: string,
  session: string | undefined,
): Promise<Channel[]> {
  return (await subscriptionsTo(transaction, { ids: [accountId], now: clock.now() }))
    .filter(({ kind }) => kind === "web_push")
    .map((row) => openSubscription<SessionSettings>(store.vault, row))
    .filter(({ settings }) => settings.session === session);
}

/** Gives one session's channels to the session that replaces it in the same browser. */
export async function movePushChannels(
  services: Services,
  transaction: Transaction,
  accountId: string,
  { from, to }: { from: string | undefined; to: string },
): Promise<void> {
  for (const { id, settings } of await channelsOf(services, transaction, accountId, from)) {
    const moved: SessionSettings = { ...settings, session: to };
    await transaction.update("subscriptions", [
      { id, settings: sealSettings(services.store.vault, id, moved) },
    ]);
  }
  touchAccount(transaction, accountId);
}

export async function removePushChannels(
  services: Services,
  transaction: Transaction,
  accountId: string,
  session: string,
): Promise<void> {
  const ids = (await channelsOf(services, transaction, accountId, session)).map(({ id }) => id);
  await eraseSubscriptions(transaction, ids);
  touchAccount(transaction, accountId);
}

/** Call this when all of an account's other browsers are signed out, since these channels cannot tell by themselves. */
export function pauseChannelsWithoutSession(
  services: Services,
  transaction: Transaction,
  accountId: string,
): Promise<void> {
  return movePushChannels(services, transaction, accountId, { from: undefined, to: endedSession });
}
