import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DAY, MINUTE } from "../../src/contract/limits.ts";
import { engines } from "../support/intray.ts";
import { newSecret } from "../support/receiver.ts";
import { cancel, refusal, sendTask } from "../support/tasks.ts";
import {
  eventually,
  never,
  notificationOf,
  rowCount,
  say,
  subscribe,
  teamWithReceivers,
  untilIdle,
  waitOutPause,
} from "./support.ts";

const texts = ({ posts }) => posts.map(({ json }) => json.data.text);

describe.each(engines)("webhooks on %s", (engine) => {
  test("each message is posted once, in order, signed, as read_messages gives it", async () => {
    const team = await teamWithReceivers({ engine });
    const { worker, receiver } = team;
    const { subscription_id } = await subscribe(worker, receiver);
    await Promise.all([
      sendTask(team),
      ...Array.from({ length: 120 }, (_, n) => say(team, `café \u0000 ${n}`)),
    ]);
    await untilIdle(team.intray);

    const verifier = new Webhook(receiver.secret);
    expect(verifier.verify(receiver.challenges[0].body, receiver.challenges[0].headers).type).toBe(
      "verification",
    );
    const messages = [
      ...(await worker.readMessages()).messages,
      ...(await worker.readMessages({ after_sequence: 100 })).messages,
    ];
    expect(messages).toHaveLength(121);
    expect(receiver.posts.map(({ body, headers }) => verifier.verify(body, headers))).toEqual(
      messages.map((data) => ({
        eventId: data.id,
        name: "message.created",
        timestamp: data.created_at,
        data,
        cursor: String(data.sequence),
      })),
    );
    expect(receiver.posts[0].headers).toMatchObject({
      "webhook-id": messages[0].id,
      "x-mcp-subscription-id": subscription_id,
    });
    expect(await rowCount(team.intray, "deliveries")).toBe(0);
  });

  test("history shows stored, failing and accepted, while the task's status stays", async () => {
    const team = await teamWithReceivers({ engine });
    const { intray, requester, owner, receiver } = team;
    const { subscription_id } = await subscribe(team.worker, receiver);
    let answer: (status: number) => void;
    receiver.answer = () => new Promise((resolve) => (answer = resolve));
    const task = await sendTask(team);
    const first = await receiver.next();
    expect(await notificationOf(requester, task)).toEqual({
      stage: "stored",
      message_id: first.json.eventId,
      webhooks: [{ subscription_id, stage: "stored", attempts: 0, error: null }],
    });

    const { changes } = await owner.waitForChanges();
    receiver.answer = 503;
    answer(503);
    await owner.waitForChanges({ after: changes, wait_seconds: 20 });
    const error = "The receiver answered 503.";
    expect(await notificationOf(requester, task)).toMatchObject({
      stage: "failing",
      webhooks: [{ stage: "failing", error }],
    });

    await intray.restart();
    receiver.answer = 200;
    await waitOutPause(intray);
    expect((await receiver.next()).headers["webhook-id"]).toBe(first.headers["webhook-id"]);
    await team.worker.removeSubscription({ subscription_id });
    await intray.restart();
    expect(await notificationOf(requester, task)).toMatchObject({
      stage: "accepted",
      webhooks: [{ stage: "accepted", attempts: receiver.posts.length, error: null }],
    });
    expect(await requester.getTask({ task_id: task.task_id })).toMatchObject({
      status: "submitted",
      revision: 1,
    });

    await cancel(requester, task);
    await owner.deleteTask({ task_id: task.task_id });
    expect(await rowCount(intray, "delivery_outcomes")).toBe(0);
  });

  test("revoking the credential that subscribed ends the webhook, with what it had queued", async () => {
    const team = await teamWithReceivers({ engine });
    const { intray, owner, worker, receiver, other } = team;
    const second = createClient(await owner.createCredential({ mailbox_id: worker.id }));
    const { credential_id } = await subscribe(second, receiver);
    await subscribe(worker, other);
    receiver.answer = 503;
    await say(team, "before");
    await untilIdle(intray);
    await owner.revokeCredential({ mailbox_id: worker.id, credential_id });
    const posted = receiver.posts.length;
    await say(team, "after");
    await waitOutPause(intray);
    expect(receiver.posts).toHaveLength(posted);
    expect(texts(other)).toEqual(["before", "after"]);
    expect((await owner.listSubscriptions()).subscriptions).toMatchObject([{ url: other.url }]);
  });

  test("it can start from a cursor, and says when messages are gone", async () => {
    const team = await teamWithReceivers({ engine });
    const { intray, worker, receiver, other } = team;
    await say(team, "old");
    await intray.advance(8 * DAY);
    await say(team, "two");
    await say(team, "three");
    expect(await subscribe(worker, receiver, { after_sequence: 2 })).toMatchObject({
      after_sequence: 2,
      history_lost: false,
    });
    expect(await subscribe(worker, other, { after_sequence: 0 })).toMatchObject({
      after_sequence: 1,
      history_lost: true,
    });
    await say(team, "four");
    await untilIdle(intray);
    expect(texts(receiver)).toEqual(["three", "four"]);
    expect(texts(other)).toEqual(["two", "three", "four"]);
  });
});

describe("a receiver that fails", () => {
  test("is tried again after pauses that double, and nothing overtakes", async () => {
    const team = await teamWithReceivers();
    const { intray, receiver } = team;
    await subscribe(team.worker, receiver);
    receiver.answer = 503;
    await say(team, "one");
    for (let round = 0; round < 6; round++) await waitOutPause(intray);
    await say(team, "two");
    const tries = receiver.posts.length;
    await waitOutPause(intray, 0.4 * 2 ** tries * 1000 - 10_000);
    expect(receiver.posts).toHaveLength(tries);
    receiver.answer = 200;
    await waitOutPause(intray, 0.1 * 2 ** tries * 1000 + 10_000);
    expect(texts(receiver)).toEqual([...Array(tries + 1).fill("one"), "two"]);
  });

  test("by never answering delays neither another receiver nor a shutdown, and loses nothing", async () => {
    const team = await teamWithReceivers();
    const { intray, worker, receiver, other } = team;
    await subscribe(worker, receiver);
    await subscribe(worker, other);
    receiver.answer = never;
    for (const text of ["one", "two"]) {
      await say(team, text);
      expect((await other.next()).json.data.text).toBe(text);
    }
    await intray.stop();
    receiver.answer = 200;
    const unanswered = receiver.posts.length;
    await intray.restart();
    await waitOutPause(intray);
    expect(texts(receiver).slice(unanswered)).toEqual(["one", "two"]);
  });

  test("with 410 ends its subscription", async () => {
    const team = await teamWithReceivers();
    await subscribe(team.worker, team.receiver);
    team.receiver.answer = 410;
    const task = await sendTask(team);
    await eventually(() => team.worker.listSubscriptions()).toEqual({ subscriptions: [] });
    await say(team, "later");
    await waitOutPause(team.intray);
    expect(team.receiver.posts).toHaveLength(1);
    expect((await notificationOf(team.requester, task)).webhooks).toMatchObject([
      { stage: "failing", error: "The receiver answered 410." },
    ]);
  });

  test.each([
    [413, 1],
    [400, 15],
  ])("one post with %i has it tried %i times, and gets the next", async (status, tries) => {
    const team = await teamWithReceivers();
    await subscribe(team.worker, team.receiver);
    team.receiver.answer = ({ json }) => (json.data.task_id ? status : 200);
    const task = await sendTask(team);
    await say(team, "next");
    for (let round = 0; round < tries; round++) await waitOutPause(team.intray);
    expect(texts(team.receiver).indexOf("next")).toBe(tries);
    expect((await notificationOf(team.requester, task)).webhooks).toMatchObject([
      { stage: "failing", attempts: tries },
    ]);
  });

  test("once with 500 as it comes back from a long outage loses nothing", async () => {
    const team = await teamWithReceivers();
    const { intray, receiver } = team;
    await subscribe(team.worker, receiver);
    receiver.answer = () => (receiver.posts.length < 16 ? 502 : receiver.posts.length === 16 ? 500 : 200);
    const task = await sendTask(team);
    for (let round = 0; round < 16; round++) await waitOutPause(intray);
    expect((await notificationOf(team.requester, task)).webhooks).toMatchObject([
      { stage: "accepted", attempts: 17 },
    ]);
  });

  test("for 7 days loses that backlog, and history says so", async () => {
    const team = await teamWithReceivers();
    await subscribe(team.worker, team.receiver);
    team.receiver.answer = 503;
    const task = await sendTask(team, { expires_at: new Date(Date.now() + 6 * DAY).toISOString() });
    await say(team, "lost");
    await waitOutPause(team.intray, 7 * DAY);
    await eventually(async () => (await notificationOf(team.requester, task)).webhooks).toMatchObject([
      { stage: "failing", error: "The receiver did not accept it within 7 days." },
    ]);
    // What is left is the news that the task expired.
    expect(await rowCount(team.intray, "deliveries")).toBe(1);
  });
});

describe("subscribing", () => {
  test.each([
    ["another challenge", { body: '{"challenge":"other"}' }, "repeats"],
    ["a page", { body: "<p>Hello</p>" }, "repeats"],
    ["null", { body: "null" }, "repeats"],
    ["an error", 500, "answered 500"],
  ])("fails when the challenge is answered with %s", async (_, answer, says) => {
    const { worker, receiver } = await teamWithReceivers();
    receiver.answerChallenge = () => answer;
    const refused = await refusal(subscribe(worker, receiver));
    expect(refused).toMatchObject({
      code: "invalid_argument",
      field: "url",
      message: expect.stringContaining(says),
    });
    expect(await worker.listSubscriptions()).toEqual({ subscriptions: [] });
  });

  test("refuses a secret that is not 24 to 64 bytes of base64", async () => {
    const { worker, receiver } = await teamWithReceivers();
    const ofBytes = (size) => `whsec_${Buffer.alloc(size, 251).toString("base64")}`;
    for (const secret of [
      "hunter2",
      ofBytes(23),
      ofBytes(65),
      ofBytes(32).slice(6),
      `whsec_${"-".repeat(44)}`,
    ])
      expect(await refusal(subscribe(worker, { ...receiver, secret }))).toMatchObject({ field: "secret" });
    for (const secret of [ofBytes(24), ofBytes(64), `${ofBytes(32)}\n`, ofBytes(32).replace("=", "")])
      await subscribe(worker, { ...receiver, secret });
    expect(receiver.challenges).toHaveLength(3);
  });

  test("again refreshes it, and it ends when that stops", async () => {
    const team = await teamWithReceivers();
    const { intray, worker, receiver } = team;
    const first = await subscribe(worker, receiver, { ttl_seconds: 120 });
    await intray.advance(1.5 * MINUTE);
    expect((await subscribe(worker, receiver, { ttl_seconds: 120 })).subscription_id).toBe(
      first.subscription_id,
    );
    await intray.advance(1.5 * MINUTE);
    await say(team, "in time");
    await waitOutPause(intray, 2 * MINUTE);
    await say(team, "too late");
    await intray.advance(MINUTE);
    await eventually(() => rowCount(intray, "subscriptions")).toBe(0);
    expect(texts(receiver)).toEqual(["in time"]);
    expect(receiver.challenges).toHaveLength(1);
  });

  test("with a new secret signs with both for five minutes", async () => {
    const team = await teamWithReceivers();
    const { receiver } = team;
    const secret = newSecret();
    await subscribe(team.worker, receiver);
    await subscribe(team.worker, { ...receiver, secret });
    await say(team, "both");
    await waitOutPause(team.intray, 5 * MINUTE);
    await say(team, "new");
    const [both, later] = [await receiver.next(), await receiver.next()];
    const read = (key, { body, headers }) => new Webhook(key).verify(body, headers).data.text;
    expect([read(secret, both), read(receiver.secret, both), read(secret, later)]).toEqual([
      "both",
      "both",
      "new",
    ]);
    expect(() => read(receiver.secret, later)).toThrow("No matching signature");
  });

  test("ends when its credential lapses unused", async () => {
    const team = await teamWithReceivers();
    await subscribe(team.worker, team.receiver);
    for (const text of ["day 50", "day 100"]) {
      await waitOutPause(team.intray, 50 * DAY);
      await say(team, text);
    }
    await eventually(() => rowCount(team.intray, "subscriptions")).toBe(0);
    expect(texts(team.receiver)).toEqual(["day 50"]);
  });

  test("is limited to 10 webhooks, and to 30 challenges a minute", async () => {
    const { worker, receiver } = await teamWithReceivers();
    const outcomes = await Promise.allSettled(
      Array.from({ length: 40 }, (_, n) => subscribe(worker, { ...receiver, url: `${receiver.url}/${n}` })),
    );
    expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(10);
    expect(new Set(outcomes.map(({ reason }) => reason?.code))).toEqual(
      new Set([undefined, "forbidden", "rate_limited"]),
    );
  });
});

test("the owner can see, test and remove a webhook, and nobody else can", async () => {
  const team = await teamWithReceivers();
  const { intray, owner, requester, worker, receiver } = team;
  const { subscription_id } = await subscribe(worker, receiver);
  for (const outsider of [requester, await intray.person()]) {
    expect(await outsider.listSubscriptions()).toEqual({ subscriptions: [] });
    expect((await refusal(outsider.testSubscription({ subscription_id }))).code).toBe("not_found");
    await outsider.removeSubscription({ subscription_id });
  }

  receiver.answer = 503;
  await say(team, "waiting");
  for (let round = 0; round < 8; round++) await waitOutPause(intray);
  const error = "The receiver answered 503.";
  const listed = await owner.listSubscriptions();
  expect(listed.subscriptions).toMatchObject([
    { mailbox_id: worker.id, error, failing_since: expect.any(String) },
  ]);
  expect(JSON.stringify([listed, intray.log])).not.toContain(receiver.secret.slice(6));
  expect(await owner.testSubscription({ subscription_id })).toEqual({ accepted: false, error });

  receiver.answer = 200;
  expect(await owner.testSubscription({ subscription_id })).toEqual({ accepted: true, error: null });
  await untilIdle(intray);
  expect(receiver.posts.slice(-2).map(({ json }) => json)).toMatchObject([
    { data: { sequence: 0, sender_type: "server" }, cursor: "0" },
    { data: { text: "waiting" }, cursor: "1" },
  ]);
  await owner.removeSubscription({ subscription_id });
  expect(await worker.listSubscriptions()).toEqual({ subscriptions: [] });
});
