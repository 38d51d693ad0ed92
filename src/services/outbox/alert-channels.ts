import { IntrayError } from "../../contract/errors.ts";
import type { AlertChannel } from "../../contract/operations/outbox.ts";
import type { Connection } from "../../store/engine.ts";
import type { Subscription } from "../../store/subscriptions.ts";
import type { Handlers, Person } from "../call.ts";
import type { Services } from "../services.ts";
import { type AlertFormat, type AlertSettings, testAlert } from "./alerts.ts";
import { type NtfySettings, topicUrl } from "./ntfy.ts";
import {
  findSubscription,
  healthView,
  listSubscriptions,
  removeSubscription,
  saveSubscription,
  subscriptionId,
  testSubscription,
} from "./subscriptions.ts";
import { accountPushKeys, checkBrowserKeys, type WebPushSettings } from "./web-push.ts";

type Channel = Subscription<AlertSettings>;

function channelView(channel: Channel): AlertChannel {
  const { label, url, results, details } = channel.settings;
  const kind = channel.kind as AlertChannel["kind"];
  return { channel_id: channel.id, kind, label, url, results, details, ...healthView(channel) };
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
    await services.store.write((transaction) => saveSubscription(services, transaction, person, wanted)),
  );
}

async function ownChannel(
  services: Services,
  person: Person,
  id: string,
  connection?: Connection,
): Promise<Channel> {
  const found = await findSubscription<AlertSettings>(services, id, connection);
  if (found?.topic === person.id) return found;
  throw new IntrayError("not_found", "You have no alert channel with that id. It may have ended.");
}

export const alertHandlers = {
  get_push_key: async (services, _, { caller }) => ({
    public_key: (await accountPushKeys(services, caller.id)).publicKey,
  }),

  async add_push_channel(services, { endpoint, ...settings }, { caller }) {
    const url = services.outbox.sender.check(endpoint, "endpoint");
    await checkBrowserKeys(settings.keys);
    return addChannel(services, caller, "web_push", { ...settings, url });
  },

  add_ntfy_channel: async (services, { url, ...settings }, { caller }) =>
    addChannel(services, caller, "ntfy", { ...settings, url: topicUrl(services.outbox.sender.check(url)) }),

  list_alert_channels: async (services, _, { caller }) => ({
    channels: (await listSubscriptions<AlertSettings>(services, [caller.id])).map(channelView),
  }),

  update_alert_channel: (services, { channel_id, ...choices }, { caller }) =>
    services.store.write(async (transaction) => {
      const channel = await ownChannel(services, caller, channel_id, transaction);
      const settings = { ...channel.settings, ...choices };
      return channelView(await saveSubscription(services, transaction, caller, { ...channel, settings }));
    }),

  async test_alert_channel(services, { channel_id }, { caller }) {
    const channel = await ownChannel(services, caller, channel_id);
    const { wrap } = services.outbox.formats.get(channel.kind) as AlertFormat;
    return testSubscription(services, caller, channel, await wrap(services, channel, testAlert(services)));
  },

  async remove_alert_channel(services, { channel_id }, { caller }) {
    const found = await findSubscription(services, channel_id);
    return removeSubscription(services, found?.topic === caller.id ? found : undefined);
  },
} satisfies Partial<Handlers>;
