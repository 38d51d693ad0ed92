import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { MINUTE } from "../../src/contract/limits.ts";
import { serveCli, startProgram } from "../support/cli.ts";
import { engines, startIntray, team } from "../support/intray.ts";
import { freePort } from "../support/ports.ts";
import { newSecret } from "../support/receiver.ts";
import { sendTask } from "../support/tasks.ts";
import { eventually, notificationOf, say, subscribe, teamWithReceivers, untilIdle } from "./support.ts";

describe.each(engines)("on %s", (engine) => {
  test("a receiver gets every event, though both it and the server are killed on the way", async () => {
    const [port, secret] = [await freePort(), newSecret()];
    const origin = `http://127.0.0.1:${port}`;
    const receivers = [];
    async function startReceiver() {
      const script = join(import.meta.dirname, "verifying-receiver.mjs");
      receivers.push(startProgram(process.execPath, [script, port, secret]));
      await receivers.at(-1).printed(/listening/);
    }
    await startReceiver();

    const people = await team({ engine, allowWebhookOrigins: [origin] });
    const { intray, worker } = people;
    await subscribe(worker, { url: origin, secret });
    await intray.stop();
    const { data, database } = intray.options;
    const flags = ["--data", data, "--port", intray.options.port, "--allow-webhook-origin", origin];
    const serve = () => serveCli(database ? [...flags, "--database", database] : flags);
    const requester = createClient({ url: intray.url, token: people.requester.token, retries: 20 });
    const sendMany = () => Promise.all(Array.from({ length: 30 }, () => say({ requester, worker }, "Hello")));

    // The receiver dies amid posts, and the server dies with a backlog and with writes under way.
    let server = await serve();
    let sending = sendMany();
    await receivers[0].printed(/event 5 /);
    await receivers[0].stop("SIGKILL");
    await sending;
    await say({ requester, worker }, "Hello");
    await eventually(async () => (await worker.listSubscriptions()).subscriptions[0].error).toContain(
      "connect",
    );
    sending = sendMany();
    await server.stop("SIGKILL");
    await startReceiver();
    server = await serve();
    await sending;

    // Now the server dies amid posts, and so leaves its lease behind.
    sending = sendMany();
    await receivers[1].printed(/event /);
    await server.stop("SIGKILL");
    await intray.restart();
    await sending;
    await intray.advance(MINUTE);
    await untilIdle(intray);

    const { messages } = await worker.readMessages();
    expect(messages).toHaveLength(91);
    await receivers[1].printed(/event 91 /);
    const heard = receivers.flatMap(({ output }) => output.stdout.match(/^event .*/gm));
    expect([...new Set(heard)]).toEqual(messages.map(({ sequence, id }) => `event ${sequence} ${id}`));
  });
});

test.runIf(engines.includes("postgres"))("two servers post each message once, in order", async () => {
  const people = await teamWithReceivers({ engine: "postgres" });
  const { intray, worker, receiver } = people;
  const { data, database, allowWebhookOrigins } = intray.options;
  const second = await startIntray({ data, database, allowWebhookOrigins });
  const viaSecond = { worker, requester: createClient({ url: second.url, token: people.requester.token }) };
  await subscribe(worker, receiver);
  const task = await sendTask(people);
  const sendMany = async (through) => {
    for (let count = 0; count < 40; count++) await say(through, "Hello");
  };
  await Promise.all([people, viaSecond].map(sendMany));
  await untilIdle(intray);
  expect(receiver.posts.map(({ json }) => json.data.sequence)).toEqual(
    Array.from({ length: 81 }, (_, n) => n + 1),
  );
  expect((await notificationOf(viaSecond.requester, task)).stage).toBe("accepted");
});
