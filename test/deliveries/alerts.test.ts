import { createECDH, createPublicKey, randomBytes, verify } from "node:crypto";
import { decrypt } from "http_ece";
import { describe, expect, test } from "vitest";
import { HOUR, MINUTE } from "../../src/contract/limits.ts";
import { engines } from "../support/intray.ts";
import { decide, refusal, sendTask, taskAwaitingApproval, update, workingTask } from "../support/tasks.ts";
import {
  eventually,
  notificationOf,
  subscribe,
  teamWithReceivers,
  untilIdle,
  waitOutPause,
} from "./support.ts";

/** What a browser does: make keys, and open what its push service passes on. */
function browser({ origin }) {
  const privateKey = createECDH("prime256v1");
  const keys = { p256dh: privateKey.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };
  return {
    subscription: { endpoint: `${origin}/push/device`, keys },
    open: ({ body }) =>
      JSON.parse(decrypt(body, { version: "aes128gcm", privateKey, authSecret: keys.auth })),
  };
}

async function teamWithNtfy(choices = {}, options = {}) {
  const team = await teamWithReceivers(options);
  const channel = await team.owner.addNtfyChannel({ url: `${team.receiver.origin}/topic`, ...choices });
  return { ...team, channel };
}

async function titles({ intray, receiver }) {
  await untilIdle(intray);
  return receiver.posts.map(({ headers }) => headers["x-title"]);
}

const decision = "An agent needs your decision";
const reminder = "A task that needs you expires soon";

describe.each(engines)("alerts on %s", (engine) => {
  test("a browser gets an approval that only it can read, signed with the account's key", async () => {
    const team = await teamWithReceivers({ engine });
    const { intray, owner, receiver } = team;
    const phone = browser(receiver);
    const [{ public_key }, again] = await Promise.all([owner.getPushKey(), owner.getPushKey()]);
    expect(again).toEqual({ public_key });
    await owner.addPushChannel(phone.subscription);
    await intray.restart();

    const task = await taskAwaitingApproval(team);
    const post = await receiver.next();
    expect(phone.open(post)).toEqual({
      kind: "approval",
      title: decision,
      body: "Open the task to approve or decline.",
      url: task.url,
      tag: task.task_id,
    });
    expect(post.headers).toMatchObject({ "content-encoding": "aes128gcm", ttl: "86400", urgency: "high" });

    const [, head, claims, signature, key] = /^vapid t=(.+)\.(.+)\.(.+), k=(.+)$/.exec(
      post.headers.authorization,
    );
    expect(key).toBe(public_key);
    const point = Buffer.from(key, "base64url");
    const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
    const signer = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
    const [signed, proof] = [Buffer.from(`${head}.${claims}`), Buffer.from(signature, "base64url")];
    expect(verify("sha256", signed, { key: signer, dsaEncoding: "ieee-p1363" }, proof)).toBe(true);
    expect(JSON.parse(Buffer.from(claims, "base64url")).aud).toBe(receiver.origin);

    receiver.answer = 404;
    await taskAwaitingApproval(team);
    await eventually(() => owner.listAlertChannels()).toEqual({ channels: [] });
  });

  test("a failure alerts by default, once for its whole chain, unless that is switched off", async () => {
    const team = await teamWithNtfy({}, { engine });
    const { owner, worker, channel } = team;
    const root = await workingTask(team);
    await sendTask(team, { depends_on: [root.task_id] });
    await update(worker, root, "fail");
    await update(worker, await workingTask(team), "complete", { result: "Done" });
    await owner.updateAlertChannel({ channel_id: channel.channel_id, failures: false });
    await update(worker, await workingTask(team), "fail");
    expect(await titles(team)).toEqual(["Task failed"]);
  });

  test("an alert that failed while the clock was ahead does not wait for that time to come", async () => {
    const team = await teamWithNtfy({}, { engine });
    const { intray, receiver } = team;
    intray.clock.step(30 * 24 * HOUR);
    receiver.answer = 503;
    await taskAwaitingApproval(team);
    await waitOutPause(intray, 1000);
    intray.clock.step(-30 * 24 * HOUR);
    receiver.answer = 200;
    receiver.posts.length = 0;
    for (let minute = 0; minute < 2; minute++) await waitOutPause(intray, MINUTE);
    expect(await titles(team)).toEqual([decision]);
  });

  test("an unanswered task gets one reminder before its deadline, which an extension moves", async () => {
    const team = await teamWithNtfy({ failures: false }, { engine });
    const { intray, owner } = team;
    const ask = () =>
      taskAwaitingApproval(team, "Deploy", { expires_at: new Date(Date.now() + 24 * HOUR).toISOString() });
    const [answered, extended, ignored] = [await ask(), await ask(), await ask()];
    await untilIdle(intray);
    await decide(owner, answered, "approved");
    const expires_at = new Date(Date.now() + 30 * HOUR).toISOString();
    await owner.steerTask({
      task_id: extended.task_id,
      revision: extended.revision,
      action: "extend",
      expires_at,
    });

    await waitOutPause(intray, 23 * HOUR - MINUTE);
    expect(await titles(team)).toEqual([decision, decision, decision]);
    await intray.restart();
    await waitOutPause(intray, 2 * MINUTE);
    await waitOutPause(intray, 6 * HOUR);
    expect(
      team.receiver.posts.slice(3).map(({ headers }) => [headers["x-title"], headers["x-click"]]),
    ).toEqual([
      [reminder, ignored.url],
      [reminder, extended.url],
    ]);
  });
});

test("the owner's phone is alerted though the agents and a page are connected", async () => {
  const team = await teamWithNtfy();
  const { owner, requester, worker, other } = team;
  await subscribe(requester, other);
  const task = await workingTask(team);
  const listening = [
    requester.getTask({ task_id: task.task_id, after_revision: task.revision, wait_seconds: 50 }),
    worker.getTask({ task_id: task.task_id, after_revision: task.revision, wait_seconds: 50 }),
    owner.waitForChanges({ after: (await owner.waitForChanges()).changes, wait_seconds: 50 }),
  ];
  await update(worker, task, "request_approval", { note: "Deploy" });
  await Promise.all(listening);
  expect(await titles(team)).toEqual([decision]);
});

test("approvals, questions and interruptions alert, with no task content, and the link decides nothing", async () => {
  const team = await teamWithNtfy({ token: "tk_example" });
  const { intray, worker, receiver } = team;
  const task = await taskAwaitingApproval(team, "Deploy to staging");
  await update(worker, await workingTask(team), "request_input", { note: "Which region?" });
  await update(worker, await workingTask(team), "complete", { result: "Done" });
  await workingTask(team, { lease_seconds: 60 });
  await waitOutPause(intray, 2 * MINUTE);

  expect(await titles(team)).toEqual([decision, "An agent has a question", "A worker stopped responding"]);
  expect(JSON.stringify(receiver.posts.map(({ headers, text }) => [headers, text]))).not.toMatch(
    /plan|staging|region/,
  );
  const [{ path, headers }] = receiver.posts;
  expect([path, headers.authorization, headers["x-click"]]).toEqual([
    "/topic",
    "Bearer tk_example",
    task.url,
  ]);
  for (const method of ["GET", "HEAD"]) await fetch(headers["x-click"], { method });
  expect(await worker.getTask({ task_id: task.task_id })).toMatchObject({
    status: "awaiting_approval",
    revision: 3,
  });
  expect((await notificationOf(worker, task, 3)).webhooks).toEqual([]);
});

test("results and details come when chosen, and an agent's text stays short, plain text", async () => {
  const team = await teamWithNtfy();
  const { owner, worker, receiver, other } = team;
  const { channel_id } = team.channel;
  await owner.updateAlertChannel({ channel_id, results: true });
  expect(await owner.updateAlertChannel({ channel_id, details: true })).toMatchObject({
    results: true,
    details: true,
  });
  const phone = browser(other);
  await owner.addPushChannel({ ...phone.subscription, failures: false, details: true });

  await taskAwaitingApproval(team, `Run\u202e it\r\nX-Actions: http ${"😀".repeat(4000)}`);
  const { text, headers } = await receiver.next();
  expect(text).toMatch(/^Review the plan\nRun {2}it \nX-Actions: http 😀+…$/u);
  expect(headers).not.toHaveProperty("x-actions");
  const pushed = await other.next();
  expect(phone.open(pushed).body).toBe(text);
  expect(pushed.body.length).toBeLessThanOrEqual(4096);

  await update(worker, await workingTask(team), "complete", { result: "Done" });
  await update(worker, await sendTask(team), "reject", { note: "Not mine" });
  expect(await titles(team)).toEqual([decision, "Task completed", "Task rejected"]);
  expect(other.posts).toHaveLength(1);
});

test("an alert that could not be sent is tried again, unless the task has moved on", async () => {
  const team = await teamWithNtfy();
  const { intray, owner, receiver } = team;
  receiver.answer = 429;
  const [decided, waiting] = [await taskAwaitingApproval(team), await taskAwaitingApproval(team)];
  await decide(owner, decided, "declined");
  await untilIdle(intray);
  expect((await owner.listAlertChannels()).channels[0].error).toBe("The receiver answered 429.");
  const refused = receiver.posts.length;
  receiver.answer = 200;
  await waitOutPause(intray);
  expect(receiver.posts.slice(refused).map(({ headers }) => headers["x-click"])).toEqual([waiting.url]);
});

test("an alert does not wait for a reminder that was set before a failure", async () => {
  const team = await teamWithNtfy();
  team.receiver.answer = 413;
  await taskAwaitingApproval(team);
  await untilIdle(team.intray);
  team.receiver.answer = 200;
  await taskAwaitingApproval(team);
  expect(await titles(team)).toEqual([decision, decision]);
});

test("only the requester's owner is alerted, and only they can see, test or remove the channel", async () => {
  const team = await teamWithNtfy({ token: "tk_example" });
  const { intray, owner, requester, receiver, other } = team;
  const { channel_id } = team.channel;
  const neighbour = await intray.person();
  await neighbour.addNtfyChannel({ url: `${other.origin}/topic` });
  const worker = await intray.mailbox(neighbour);
  await intray.pair(requester, worker);
  await taskAwaitingApproval({ requester, worker });
  expect(await titles(team)).toEqual([decision]);
  expect(other.posts).toEqual([]);

  expect((await refusal(requester.listAlertChannels())).code).toBe("forbidden");
  expect((await refusal(neighbour.testAlertChannel({ channel_id }))).code).toBe("not_found");
  expect((await refusal(neighbour.updateAlertChannel({ channel_id, details: true }))).code).toBe("not_found");
  await neighbour.removeAlertChannel({ channel_id });
  await requester.removeSubscription({ subscription_id: channel_id });
  expect(JSON.stringify(await owner.listAlertChannels())).not.toContain("tk_example");
  expect(await owner.testAlertChannel({ channel_id })).toEqual({ accepted: true, error: null });
  expect(receiver.posts[1].headers["x-title"]).toBe("Alerts are working");
  await owner.removeAlertChannel({ channel_id });
  expect(await owner.listAlertChannels()).toEqual({ channels: [] });
});

test("a topic or keys that cannot work are refused by name, and one topic is one channel", async () => {
  const { owner, receiver, channel } = await teamWithNtfy();
  const { origin } = receiver;
  for (const url of [origin, `${origin}/two words`, `${origin}/topic?template=yes`, "my-topic"])
    expect(await refusal(owner.addNtfyChannel({ url }))).toMatchObject({
      code: "invalid_argument",
      field: "url",
    });
  const { endpoint, keys } = browser(receiver).subscription;
  const offCurve = Buffer.alloc(65, 4).toString("base64url");
  for (const wrong of [{ p256dh: offCurve }, { auth: "short" }])
    expect((await refusal(owner.addPushChannel({ endpoint, keys: { ...keys, ...wrong } }))).field).toBe(
      "keys",
    );
  expect((await owner.addNtfyChannel({ url: ` ${origin}/topic/\n` })).channel_id).toBe(channel.channel_id);
});
