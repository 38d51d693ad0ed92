import { describe, expect, onTestFinished, test } from "vitest";
import { watchMessages } from "../../src/client/watch-messages.ts";
import { DAY, SECOND } from "../../src/contract/limits.ts";
import { engines, team } from "../support/intray.ts";
import { refusal } from "../support/tasks.ts";
import { eventually, say } from "./support.ts";

function watch({ intray, worker }, options = {}) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const seen = [];
  const note = (what) => () => seen.push(what);
  const messages = watchMessages(
    { url: intray.url, token: worker.token },
    {
      signal: stop.signal,
      onConnect: note("open"),
      onDisconnect: note("broken"),
      onHistoryLost: note("lost"),
      ...options,
    },
  );
  const ended = (async () => {
    for await (const { text } of messages) seen.push(text);
  })();
  return { seen, ended, stop: () => stop.abort() };
}

describe.each(engines)("watching a mailbox on %s", (engine) => {
  test("gives new messages once and in order, across a restart", async () => {
    const people = await team({ engine });
    await say(people, "earlier");
    const { seen, ended, stop } = watch(people);
    await eventually(() => seen).toEqual(["open"]);
    await people.intray.stop();
    await eventually(() => seen).toEqual(["open", "broken"]);
    await people.intray.restart();
    const texts = ["two\n\nevent: refused\ndata: lines\r", "café \u2028 😀"];
    for (const text of texts) await say(people, text);
    await eventually(() => seen).toEqual(["open", "broken", "open", ...texts]);

    stop();
    await ended;
    await eventually(() => people.intray.services.waits.count).toBe(0);
  });
});

test("a cursor gives the stored messages, and says when some are gone", async () => {
  const people = await team();
  await say(people, "gone");
  await people.intray.advance(8 * DAY);
  await Promise.all(Array.from({ length: 150 }, () => say(people, "kept")));
  const { seen } = watch(people, { after_sequence: 0 });
  await eventually(() => seen).toEqual(["open", "lost", ...Array(150).fill("kept")]);
});

test("it throws once the token is revoked, and if the first connection fails", async () => {
  const people = await team();
  const { intray, owner, worker } = people;
  const { seen, ended } = watch(people);
  const refused = refusal(ended);
  await eventually(() => seen).toEqual(["open"]);
  const { credentials } = (await owner.listMailboxes()).mailboxes.find(
    ({ mailbox_id }) => mailbox_id === worker.id,
  );
  await owner.revokeCredential({ mailbox_id: worker.id, credential_id: credentials[0].credential_id });
  await say(people, "private");
  expect((await refused).code).toBe("unauthenticated");
  expect(seen).toEqual(["open"]);

  expect((await refusal(watch(people).ended)).code).toBe("unauthenticated");
  await intray.stop();
  expect((await refusal(watch(people).ended)).code).toBe("unavailable");
});

test("any client can resume with Last-Event-ID, and hears a heartbeat", async () => {
  const people = await team();
  const { intray, worker } = people;
  const open = (query, headers = {}) =>
    fetch(`${intray.url}/v1/messages/stream?${query}`, {
      headers: { authorization: `Bearer ${worker.token}`, ...headers },
    });
  expect(await (await open("after_sequence=soon")).json()).toMatchObject({
    error: { field: "after_sequence" },
  });

  await say(people, "one");
  await say(people, "two");
  const response = await open("after_sequence=0", { "last-event-id": "1" });
  expect(response.headers.get("content-type")).toBe("text/event-stream");
  const text = response.text();
  await eventually(() => intray.services.waits.count).toBe(1);
  await intray.advance(15 * SECOND);
  await eventually(() => intray.services.waits.count).toBe(1);
  const [, two] = (await worker.readMessages()).messages;
  await intray.stop();
  expect((await text).split("\n\n").slice(0, 4)).toEqual([
    'event: ready\nid: 1\ndata: {"after_sequence":1}',
    `event: message\nid: 2\ndata: ${JSON.stringify(two)}`,
    ":",
    ":",
  ]);
});
