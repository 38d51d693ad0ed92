import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DAY, MINUTE, SECOND } from "../../src/contract/limits.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import { newKey } from "../../src/store/encryption/vault.ts";
import { engines, scratchDatabase, startIntray, team } from "../support/intray.ts";
import { startPostgres } from "../support/postgres.ts";
import { refusal, sendTask, update, workingTask } from "../support/tasks.ts";

/** One team, as it is seen through each of two servers on one database. */
async function twoServers(options = {}, secondOptions = {}) {
  const one = await team({ engine: "postgres", key: newKey(), ...options });
  const { database, key, clock, plans } = one.intray.options;
  const intray = await startIntray({ database, key, clock, plans, ...secondOptions });
  const there = ({ id, token }) => ({ ...createClient({ url: intray.url, token, retries: 0 }), id });
  return [one, { intray, requester: there(one.requester), worker: there(one.worker) }];
}

function untilWaiting({ services }, count) {
  return expect.poll(() => services.waits.count).toBe(count);
}

const health = async ({ url }) => (await fetch(`${url}/healthz`)).status;
const patiently = { timeout: 20 * SECOND };

/** Passes connections on to PostgreSQL. `freeze` silences those that are open, as a failover or firewall does. */
async function relayTo(database) {
  const url = new URL(database);
  const { port } = url;
  const sockets = [];
  const relay = createServer((near) => {
    const far = connect(Number(port), "127.0.0.1");
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    relay.close();
  });
  url.port = relay.address().port;
  url.searchParams.set("query_timeout", "700");
  return { database: url.href, freeze: () => sockets.forEach((socket) => void socket.unpipe().resume()) };
}

describe.runIf(engines.includes("postgres"))("servers on one PostgreSQL database", () => {
  test("can start together on a new database", async () => {
    const options = { database: await scratchDatabase(), key: newKey() };
    const servers = await Promise.all([1, 2, 3, 4].map(() => startIntray(options)));
    const { id, token } = await servers[0].mailbox(await servers[1].person());
    const [requester, worker] = servers.slice(2).map(({ url }) => ({ ...createClient({ url, token }), id }));
    const { task_id } = await sendTask({ requester, worker });
    expect(await worker.getTask({ task_id })).toMatchObject({ request: "Say what is missing." });
  });

  test("wake each other's claims, task waits and inbox waits", async () => {
    const [one, two] = await twoServers();
    const claim = two.worker.claimTask({ wait_seconds: 50 });
    await untilWaiting(two.intray, 1);
    const { task_id } = await sendTask(one);
    const { task } = await claim;
    expect(task).toMatchObject({ task_id, revision: 2 });

    const news = two.requester.getTask({ task_id, after_revision: 2, wait_seconds: 50 });
    const mail = two.requester.readMessages({ after_sequence: 1, wait_seconds: 50 });
    await untilWaiting(two.intray, 2);
    await update(one.worker, task, "complete", { result: "Done" });
    expect(await news).toMatchObject({ result: "Done" });
    expect(await mail).toMatchObject({ messages: [{ task_id }] });
  });

  test("share request keys, claims and quotas", async () => {
    const plans = { ...defaultPlans, max: { ...defaultPlans.max, tasks: 10 } };
    const both = await twoServers({ plans });
    const atOnce = (call) => Promise.allSettled(Array.from({ length: 30 }, (_, n) => call(both[n % 2])));

    const repeats = (await atOnce((side) => sendTask(side, { request_key: "k" }))).map(({ value }) => value);
    expect(new Set(repeats.map(({ task_id }) => task_id)).size).toBe(1);
    expect(repeats.filter(({ duplicate }) => !duplicate)).toHaveLength(1);

    const refused = (await atOnce(sendTask)).flatMap(({ reason }) => reason?.code ?? []);
    expect(refused).toEqual(Array(21).fill("task_limit"));

    const claimed = (await atOnce(({ worker }) => worker.claimTask())).flatMap(
      ({ value }) => value.task?.task_id ?? [],
    );
    expect([claimed.length, new Set(claimed).size]).toEqual([10, 10]);
  });

  test("lapse, expire and erase each task once", async () => {
    const [one, two] = await twoServers({ plan: "standard" });
    const expires_at = new Date(Date.now() + DAY).toISOString();
    const tasks = await Promise.all(
      Array.from({ length: 20 }, () => workingTask(one, { lease_seconds: 60, expires_at })),
    );
    await one.intray.clock.advance(2 * MINUTE);
    await one.intray.clock.advance(DAY);
    for (const { task_id } of tasks) {
      const { events } = await two.requester.getTask({ task_id });
      expect(events.map(({ action }) => action)).toEqual(["create", "start", "lapse", "expire"]);
    }
    expect((await two.requester.readMessages()).messages).toHaveLength(3 * tasks.length);
    await one.intray.advance(8 * DAY);
    expect(await one.owner.getAccount()).toMatchObject({ usage: { tasks: 0, bytes: 0 } });
  });

  test("ride out a crash of the database, which no lease pays for", async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.remove);
    const [one, two] = await twoServers({ database: postgres.url });
    const leased = await workingTask(one, { lease_seconds: 60 });
    const { task_id } = leased;

    await postgres.stop("SIGQUIT");
    expect(await refusal(sendTask(one))).toMatchObject({ code: "unavailable", retry_after: 1 });
    expect(await refusal(two.worker.getTask({ task_id }))).toMatchObject({ code: "unavailable" });
    expect(await health(two.intray)).toBe(503);
    await one.intray.clock.advance(10 * MINUTE);

    await postgres.start();
    expect((await two.requester.listTasks({ status: "interrupted" })).tasks).toEqual([]);
    await one.intray.advance(SECOND);
    expect(await health(two.intray)).toBe(200);
    const news = two.requester.getTask({ task_id, after_revision: 2, wait_seconds: 50 });
    await untilWaiting(two.intray, 1);
    await update(one.worker, leased, "complete", { result: "Done" });
    expect(await news).toMatchObject({ revision: 3, status: "completed" });
  });

  test("replace connections that have gone silent", async () => {
    const database = await scratchDatabase();
    const relay = await relayTo(database);
    const [one, two] = await twoServers({ database }, { database: relay.database });
    const worker = createClient({ url: two.intray.url, token: one.worker.token, retries: 20 });
    const claim = worker.claimTask({ wait_seconds: 50 });
    await untilWaiting(two.intray, 1);
    relay.freeze();
    const { task_id } = await sendTask(one);
    expect(await claim).toMatchObject({ task: { task_id } });
    await expect.poll(() => health(two.intray), patiently).toBe(200);
  });
});
