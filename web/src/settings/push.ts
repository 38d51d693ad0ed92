import { api } from "../api/client.ts";

/** False over plain HTTP, and on an iPhone until the site is on its home screen. */
export const pushIsOffered = "serviceWorker" in navigator && "PushManager" in window;

/** Where this browser receives pushes, or null if it does not. */
export async function pushEndpoint(): Promise<string | null> {
  const registration = pushIsOffered ? await navigator.serviceWorker.getRegistration() : undefined;
  return (await registration?.pushManager.getSubscription())?.endpoint ?? null;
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
