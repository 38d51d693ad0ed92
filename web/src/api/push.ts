import { api } from "./client.ts";

/** False over plain HTTP, and on an iPhone until the site is on its home screen. */
export const pushIsOffered = "serviceWorker" in navigator && "PushManager" in window;

async function currentRegistration(): Promise<ServiceWorkerRegistration | undefined> {
  return pushIsOffered ? navigator.serviceWorker.getRegistration() : undefined;
}

/** Where this browser receives pushes, spelt as the server spells it, or null if it does not. */
export async function pushEndpoint(): Promise<string | null> {
  const subscription = await (await currentRegistration())?.pushManager.getSubscription();
  return subscription ? new URL(subscription.endpoint).href : null;
}

/** Also drops the alerts that the push service still holds, and takes those already shown off the screen. */
export async function turnOffPush(): Promise<void> {
  const registration = await currentRegistration();
  for (const notification of (await registration?.getNotifications()) ?? []) notification.close();
  await (await registration?.pushManager.getSubscription())?.unsubscribe();
}

/** A subscription from an earlier sign-in carries on if it is this person's, and ends if it is not. */
export async function matchPushToSignIn(): Promise<void> {
  const endpoint = await pushEndpoint();
  if (!endpoint) return;
  const channel = (await api.listAlertChannels()).channels.find(({ url }) => url === endpoint);
  if (!channel) await turnOffPush();
  else if (channel.session !== "current")
    await api.updateAlertChannel({ channel_id: channel.channel_id, session: "current" });
}

export async function turnOnPush(): Promise<void> {
  // First, because Safari asks only straight after a tap.
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("This browser is not allowing notifications. Allow them in its settings for this site.");
  }
  await navigator.serviceWorker.register("/service-worker.js");
  const { pushManager } = await navigator.serviceWorker.ready;
  // An earlier subscription may be under another account's key.
  await (await pushManager.getSubscription())?.unsubscribe();
  const { public_key } = await api.getPushKey();
  const subscription = await pushManager.subscribe({
    userVisibleOnly: true,
    applicationServerKey: public_key,
  });
  const { endpoint, keys } = subscription.toJSON() as {
    endpoint: string;
    keys: { p256dh: string; auth: string };
  };
  await api.addPushChannel({ endpoint, keys, label: deviceName() });
}

export function deviceName(): string {
  const system = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"].find((name) =>
    navigator.userAgent.includes(name),
  );
  return system ?? "Browser";
}
