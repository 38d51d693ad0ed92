import { describe, expect, test } from "vitest";
import { addressProblem, allowedOrigins } from "../../src/services/deliveries/addresses.ts";
import { team } from "../support/intray.ts";
import { startReceiver } from "../support/receiver.ts";
import { refusal, sendTask, taskAwaitingApproval } from "../support/tasks.ts";
import { eventually, notificationOf, subscribe, teamWithReceivers } from "./support.ts";

// These only classify text. Nothing is looked up or sent.
describe("the classifier", () => {
  const problem = (url, allowed = []) => addressProblem(new URL(url), allowedOrigins(allowed));

  test("refuses every spelling of an address that is not public", () => {
    const hosts = `127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 127.0.0.1. 0.0.0.0 10.1.2.3 172.16.0.1
      192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 [::] [::1] [::ffff:127.0.0.1]
      [::127.0.0.1] [64:ff9b::10.0.0.1] [2002:7f00:1::] [fc00::1] [fe80::1] [ff02::1] localhost LOCALHOST.
      app.localhost printer.local db.internal router.home.arpa intranet`.split(/\s+/);
    expect(
      hosts.filter((host) => !problem(`https://${host}/hook`)?.includes("--allow-webhook-origin")),
    ).toEqual([]);
  });

  test("takes public HTTPS addresses, and no other scheme or a password", () => {
    for (const host of ["example.com", "hooks.example.com.:8443", "172.32.0.1", "[2600::1]"])
      expect(problem(`https://${host}/hook?a=1`)).toBeUndefined();
    expect(problem("http://example.com/")).toContain("public https://");
    expect(problem("file:///hook")).toContain("https://");
    expect(problem("https://user:word@example.com/", ["https://example.com"])).toContain("password");
  });

  test("makes an exception for exactly the origins that the operator lists", () => {
    const allowed = ["HTTP://LocalHost:80/", " http://10.0.0.5:8080 "];
    expect(problem("http://localhost/hook", allowed)).toBeUndefined();
    expect(problem("http://10.0.0.5:8080/hook", allowed)).toBeUndefined();
    for (const url of ["http://localhost:81/", "https://localhost/", "http://10.0.0.5/"])
      expect(problem(url, allowed)).toBeDefined();
    for (const origin of ["localhost:8080", "http://localhost/hook", "*", ""])
      expect(() => allowedOrigins([origin])).toThrow("--allow-webhook-origin must be");
  });
});

test("a loopback receiver is refused by default, and hears nothing", async () => {
  const receiver = await startReceiver();
  const { owner, worker } = await team();
  for (const url of [receiver.url, receiver.url.replace("http:", "https:")]) {
    const refused = { code: "invalid_argument", message: expect.stringContaining("--allow-webhook-origin") };
    expect(await refusal(subscribe(worker, { ...receiver, url }))).toMatchObject(refused);
    expect(await refusal(owner.addNtfyChannel({ url }))).toMatchObject(refused);
    expect(
      await refusal(owner.addPushChannel({ endpoint: url, keys: { p256dh: "a", auth: "b" } })),
    ).toMatchObject(refused);
  }
  expect(receiver.connections).toBe(0);
});

test("a redirect is not followed, even to an allowed receiver", async () => {
  const team = await teamWithReceivers();
  const { worker, receiver, other } = team;
  const redirect = () => ({ status: 307, headers: { location: other.url } });
  await subscribe(worker, receiver);
  receiver.answer = receiver.answerChallenge = redirect;
  const task = await sendTask(team);
  await eventually(async () => (await notificationOf(worker, task)).webhooks).toMatchObject([
    { stage: "failing", error: "The receiver answered 307. Redirects are not followed." },
  ]);
  const refused = await refusal(subscribe(worker, { ...receiver, url: `${receiver.url}/2` }));
  expect(refused.message).toContain("Redirects are not followed");
  expect(other.connections).toBe(0);
});

test("the address is checked again at each connection", async () => {
  const receiver = await startReceiver();
  const origin = receiver.origin.replace("http:", "https:");
  const people = await team({ allowWebhookOrigins: [origin] });
  const { intray, owner } = people;
  const { channel_id } = await owner.addNtfyChannel({ url: `${origin}/topic` });
  // While it is allowed the server connects, and finds that this receiver does not speak TLS.
  expect((await owner.testAlertChannel({ channel_id })).error).toContain("TLS");
  expect(receiver.connections).toBe(1);

  await intray.restart({ allowWebhookOrigins: [] });
  await taskAwaitingApproval(people);
  await eventually(async () => (await owner.listAlertChannels()).channels[0].error).toContain("not public");
  expect(receiver.connections).toBe(1);
});
