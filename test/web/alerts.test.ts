import { createECDH, randomBytes } from "node:crypto";
import { decrypt } from "http_ece";
import { describe, expect, test } from "vitest";
import { performAs } from "../../src/services/calls/perform.ts";
import { untilIdle } from "../deliveries/support.ts";
import { signedInVisitor } from "../sign-in/visitor.ts";
import { startReceiver } from "../support/receiver.ts";
import { ask, button, enter, inspect, region, screenNames, see, site, violations } from "./site.ts";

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
      .toMatchObject([{ details: true, failures: true }]);
    await page.getByRole("switch", { name: "Also when a task fails", checked: true }).click();
    await expect
      .poll(async () => (await owner.listAlertChannels()).channels)
      .toMatchObject([{ details: true, failures: false }]);
    await inspect(page, `alerts-${screen}`);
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

/** The receiver stands in for the browser maker's push service, which a test must not call. */
async function offerPush(page, receiver) {
  const privateKey = createECDH("prime256v1");
  const keys = { p256dh: privateKey.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };
  await page.addInitScript(
    ({ endpoint, keys }) => {
      const unsubscribe = async () => localStorage.removeItem("subscribed");
      const subscription = { endpoint, toJSON: () => ({ endpoint, keys }), unsubscribe };
      PushManager.prototype.getSubscription = async () => (localStorage.subscribed ? subscription : null);
      PushManager.prototype.subscribe = async () => {
        localStorage.subscribed = "yes";
        return subscription;
      };
    },
    { endpoint: receiver.url, keys },
  );
  await page.context().grantPermissions(["notifications"]);
  return { privateKey, keys };
}

describe("push on a phone", () => {
  async function phoneWithPush() {
    const crew = await siteWithReceiver("phone");
    const { page, intray, receiver, propose } = crew;
    const { keys } = await offerPush(page, receiver);
    await page.goto("/settings");
    await button(page, "Turn on").click();
    await see(page, "(this device)");
    async function isAlerted() {
      await propose("Secret title", "Secret proposal");
      await untilIdle(intray);
      return receiver.posts.splice(0).length > 0;
    }
    const isSubscribed = () => page.evaluate(() => Boolean(localStorage.subscribed));
    return { ...crew, keys, isAlerted, isSubscribed };
  }

  test("ends with Sign out, in the browser and on the server", async () => {
    const { page, owner, isAlerted, isSubscribed } = await phoneWithPush();
    expect(await isAlerted()).toBe(true);
    await Promise.all([page.waitForURL("/"), button(page, "Sign out").click()]);
    expect(await isAlerted()).toBe(false);
    expect(await isSubscribed()).toBe(false);
    expect(await owner.listAlertChannels()).toEqual({ channels: [] });
  });

  test("pauses when the phone is signed out from elsewhere, and resumes when its owner signs in", async () => {
    const { page, intray, owner, browserOf, isAlerted } = await phoneWithPush();
    await (await signedInVisitor(intray.url, owner)).call("/api/auth/revoke-other-sessions", {});
    expect(await isAlerted()).toBe(false);
    const other = await browserOf(owner);
    await other.goto("/settings");
    await see(other, "That browser is signed out");
    await inspect(other, "push-paused");

    await enter(page, owner.email, owner.password);
    await other.getByText("That browser is signed out").waitFor({ state: "detached" });
    expect(await isAlerted()).toBe(true);
  });

  test("ends when another person signs in after the cookie was lost", async () => {
    const { page, intray, isSubscribed } = await phoneWithPush();
    const guest = await intray.person();
    await page.context().clearCookies();
    await page.reload();
    await enter(page, guest.email, guest.password);
    await expect.poll(isSubscribed, { timeout: 10_000 }).toBe(false);
  });

  test("joins the sign-in on the next visit if its channel names none, and keeps its choices", async () => {
    const { page, intray, owner, receiver, keys, isAlerted } = await phoneWithPush();
    // The command line has no session, so it stores a channel just as 0.1.0 did.
    await performAs(intray.services, owner.id, "add_push_channel", {
      endpoint: receiver.url,
      keys,
      details: true,
    });
    await page.goto("/");
    await expect
      .poll(async () => (await owner.listAlertChannels()).channels, { timeout: 10_000 })
      .toMatchObject([{ session: "other", details: true }]);
    expect(await isAlerted()).toBe(true);
  });
});

test("a phone that turned push on is alerted while the worker is connected and the site is closed", async () => {
  const { page, intray, receiver, worker, propose } = await siteWithReceiver("phone");
  const { privateKey, keys } = await offerPush(page, receiver);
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
