import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import type { AlertChannel } from "../../contract/operations/deliveries.ts";
import type { Subscription } from "../../store/deliveries/subscriptions.ts";
import type { Connection } from "../../store/engines/engine.ts";
import type { Person } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { type AlertFormat, testAlert } from "./alerts.ts";
import { type NtfySettings, ntfyFormat, topicUrl } from "./ntfy.ts";
import { isPaused, type SessionSettings, sessionView } from "./push-sessions.ts";
import {
  findSubscription,
  healthView,
  listSubscriptions,
  removeSubscription,
  saveSubscription,
  subscriptionId,
  testSubscription,
} from "./subscriptions.ts";
import { accountPushKeys, checkBrowserKeys, type WebPushSettings, webPushFormat } from "./web-push.ts";

type Channel = Subscription<SessionSettings>;

async function channelView(services: Services, person: Person, channel: Channel): Promise<AlertChannel> {
  const { label, url, results, failures = true, details } = channel.settings;
  const kind = channel.kind as AlertChannel["kind"];
  const session = await sessionView(services, person, channel.settings);
  return {
    channel_id: channel.id,
    kind,
    label,
    url,
    results,
    failures,
    details,
    session,
    ...healthView(channel),
  };
}

async function addChannel(
  services: Services,
  person: Person,
  kind: AlertChannel["kind"],
  settings: NtfySettings | WebPushSettings,
): Promise<AlertChannel> {
  const id = subscriptionId(services, person, kind, settings.url);
  const wanted = { id, kind, topic: person.id, settings, expires_at: null };
  return channelView(
    services,
    person,
    await services.commits.transact(person, (transaction) =>
      saveSubscription(services, transaction, person, wanted),
    ),
  );
}

async function ownChannel(
  services: Services,
  person: Person,
  id: string,
  connection?: Connection,
): Promise<Channel> {
  const found = await findSubscription<SessionSettings>(services, id, connection);
  if (found?.topic === person.id) return found;
  throw new IntrayError("not_found", "You have no alert channel with that id. It may have ended.");
}

export const alertHandlers = {
  get_push_key: async (services, _, { caller }) => ({
    public_key: (await accountPushKeys(services, caller.id)).publicKey,
  }),

  async add_push_channel(services, { endpoint, ...settings }, { caller }) {
    const url = services.sender.check(endpoint, "endpoint");
    await checkBrowserKeys(settings.keys);
    return addChannel(services, caller, "web_push", { ...settings, url, session: caller.session });
  },

  add_ntfy_channel: async (services, { url, ...settings }, { caller }) =>
    addChannel(services, caller, "ntfy", { ...settings, url: topicUrl(services.sender.check(url)) }),

  async list_alert_channels(services, _, { caller }) {
    const channels = await listSubscriptions<SessionSettings>(services, [caller.id]);
    return { channels: await Promise.all(channels.map((channel) => channelView(services, caller, channel))) };
  },

  async update_alert_channel(services, { channel_id, session, ...choices }, { caller }) {
    const updated = await services.commits.transact(caller, async (transaction) => {
      const channel = await ownChannel(services, caller, channel_id, transaction);
      if (session && channel.kind !== "web_push")
        throw invalidArgument("session", "is only for a browser's channel.");
      const settings = { ...channel.settings, ...choices, ...(session && { session: caller.session }) };
      return saveSubscription(services, transaction, caller, { ...channel, settings });
    });
    return channelView(services, caller, updated);
  },

  async test_alert_channel(services, { channel_id }, { caller }) {
    const channel = await ownChannel(services, caller, channel_id);
    if (await isPaused(services, channel.settings)) {
      return { accepted: false, error: "That browser is signed out, so it gets no alerts." };
    }
    const { wrap } = (channel.kind === "ntfy" ? ntfyFormat : webPushFormat) as AlertFormat;
    return testSubscription(services, caller, channel, await wrap(services, channel, testAlert(services)));
  },

  async remove_alert_channel(services, { channel_id }, { caller }) {
    const found = await findSubscription(services, channel_id);
    return removeSubscription(services, caller, found?.topic === caller.id ? found : undefined);
  },
} satisfies Partial<Handlers>;
