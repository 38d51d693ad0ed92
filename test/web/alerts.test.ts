import { createECDH, randomBytes } from "node:crypto";
import { decrypt } from "http_ece";
import { describe, expect, test } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { ask, button, region, screenNames, see, site, violations } from "./site.ts";

async function siteWithReceiver(screen) {
  const receiver = await startReceiver();
  return { receiver, ...(await site(screen, { allowWebhookOrigins: [receiver.origin] })) };
}

describe.each(screenNames)("on a %s", (screen) => {
  test("an ntfy topic is added, alerted without task text until asked, and removed", async () => {
    const { page, receiver, owner, propose } = await siteWithReceiver(screen);
    await page.goto("/settings");
    await ask(page, "Add a topic", "Add", { "Topic address": `${receiver.origin}/topic` });
    await button(page, "Send a test").click();
    await see(page, "The test was accepted");
    await receiver.next();
    expect(await violations(page)).toEqual([]);

    const task = await propose("Secret title", "Secret proposal");
    const { headers, text } = await receiver.next();
    expect(headers["x-click"]).toBe(task.url);
    expect(JSON.stringify(headers) + text).not.toContain("Secret");

    await page.getByRole("switch", { name: "Include the title" }).click();
    await expect
      .poll(async () => (await owner.listAlertChannels()).channels)
      .toMatchObject([{ details: true }]);
    await ask(page, "Remove", "Remove");
    await expect.poll(() => owner.listAlertChannels()).toEqual({ channels: [] });
  });

  test("a webhook is shown, tested and removed, and its delivery appears in the history", async () => {
    const { page, receiver, owner, worker, create, open } = await siteWithReceiver(screen);
    await worker.createSubscription({ url: receiver.url, secret: receiver.secret });
    await open(await create("Wake up"));
    await see(region(page, "History"), "Webhook accepted");
    await see(page, "Waiting for worker");

    await page.goto(`/mailboxes/${worker.id}`);
    await see(region(page, "Webhooks"), receiver.url);
    receiver.answer = 500;
    await button(page, "Send a test").click();
    await see(page, /The test failed.*500/);
    await ask(page, "Remove", "Remove");
    await expect.poll(() => owner.listSubscriptions()).toEqual({ subscriptions: [] });
  });
});

test("a phone that turned push on is alerted while the worker is connected and the site is closed", async () => {
  const { page, intray, receiver, worker, propose } = await siteWithReceiver("phone");
  const privateKey = createECDH("prime256v1");
  const keys = { p256dh: privateKey.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };
  // The receiver stands in for the browser maker's push service, which a test must not call.
  await page.addInitScript(
    ({ endpoint, keys }) => {
      let subscription = null;
      PushManager.prototype.getSubscription = async () => subscription;
      PushManager.prototype.subscribe = async () =>
        (subscription = { endpoint, toJSON: () => ({ endpoint, keys }) });
    },
    { endpoint: receiver.url, keys },
  );
  await page.context().grantPermissions(["notifications"]);
  const devtools = await page.context().newCDPSession(page);
  const registered = new Promise((resolve) =>
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations: [first] }) => first && resolve(first),
    ),
  );
  await devtools.send("ServiceWorker.enable");
  await page.goto("/settings");
  await button(page, "Turn on").click();
  await see(page, "(this device)");
  expect((await devtools.send("Page.getAppManifest")).errors).toEqual([]);
  await page.goto("/healthz");

  const listening = worker.readMessages({ wait_seconds: 10 });
  const task = await propose("Secret title", "Secret proposal");
  await listening;
  const { body } = await receiver.next();
  const data = String(decrypt(body, { version: "aes128gcm", privateKey, authSecret: keys.auth }));
  const { registrationId } = await registered;
  const [serviceWorker] = page.context().serviceWorkers();
  // Chromium forgets a notification that is asked for while it is being shown, so this waits and asks once.
  await serviceWorker.evaluate(() => {
    const show = registration.showNotification.bind(registration);
    self.showing = new Promise((resolve) => {
      registration.showNotification = (...given) => show(...given).then(resolve);
    });
  });
  await devtools.send("ServiceWorker.deliverPushMessage", { origin: intray.url, registrationId, data });

  const shown = await serviceWorker.evaluate(async () => {
    await self.showing;
    return (await registration.getNotifications()).map(({ data, actions }) => ({ url: data.url, actions }));
  });
  expect(shown).toEqual([{ url: task.url, actions: [] }]);
  expect(data).not.toContain("Secret");
});

test("settings say when a phone cannot reach the site, and show a QR code when it can", async () => {
  const { page, intray } = await site();
  await page.goto("/settings");
  await see(page, "Only this computer can open");

  await intray.restart({ url: `http://intray.example.com:${intray.options.port}` });
  await page.reload();
  await page.getByRole("img", { name: "QR code for http://intray.example.com" }).waitFor();
  await see(page, "This address is not HTTPS");
});
