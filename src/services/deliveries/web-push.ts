import { invalidArgument } from "../../contract/errors.ts";
import { DAY, SECOND } from "../../contract/limits.ts";
import { type PushKeys, readPushKeys, writePushKeys } from "../../store/deliveries/push-keys.ts";
import type { Services } from "../services.ts";
import { type AlertFormat, alertFormat } from "./alerts.ts";
import { isPaused, type SessionSettings } from "./push-sessions.ts";

export interface WebPushSettings extends SessionSettings {
  /** The browser's own, for which each alert is encrypted. */
  keys: { p256dh: string; auth: string };
}

/** An account's keys, which are made the first time and then never change. */
export async function accountPushKeys({ store, commits }: Services, accountId: string): Promise<PushKeys> {
  const { vault } = store;
  const stored = await readPushKeys(store, vault, accountId);
  if (stored) return stored;
  const keys = (await import("web-push")).generateVAPIDKeys();
  return commits.transact({ kind: "person", id: accountId }, async (transaction) => {
    const madeMeanwhile = await readPushKeys(transaction, vault, accountId);
    if (!madeMeanwhile) await writePushKeys(transaction, vault, accountId, keys);
    return madeMeanwhile ?? keys;
  });
}

export async function checkBrowserKeys({ p256dh, auth }: WebPushSettings["keys"]): Promise<void> {
  const { encrypt } = await import("web-push");
  try {
    encrypt(p256dh, auth, "", "aes128gcm");
  } catch {
    throw invalidArgument(
      "keys",
      "must be those of a browser's push subscription, as its toJSON() gives them.",
    );
  }
}

/** Push services want a contact that is an https: or mailto: address, and Apple's refuses localhost. */
function contact(url: string): string {
  return url.startsWith("https:") && new URL(url).hostname !== "localhost"
    ? url
    : "mailto:intray@example.com";
}

const format = alertFormat<WebPushSettings>(
  async (services, { account_id, settings: { url, keys } }, alert) => {
    const { generateRequestDetails } = await import("web-push");
    const { headers, body } = generateRequestDetails({ endpoint: url, keys }, JSON.stringify(alert), {
      vapidDetails: { subject: contact(services.url), ...(await accountPushKeys(services, account_id)) },
      TTL: DAY / SECOND,
      urgency: alert.kind === "result" ? "normal" : "high",
    });
    return { headers, body };
  },
);

export const webPushFormat: AlertFormat<WebPushSettings> = {
  // RFC 8030 has a push service answer 404 for a subscription that has expired.
  endsOn: [404],
  wrap: format.wrap,
  render: async (services, channel, ...rest) =>
    (await isPaused(services, channel.settings)) ? [] : format.render(services, channel, ...rest),
};
