import { DatabaseSync } from "@photostructure/sqlite";
import { expect, test } from "vitest";
import { mostWaitingInLane } from "../../src/store/commits/commit-queue.ts";
import { readMeta } from "../../src/store/meta.ts";
import { databaseFile } from "../../src/store/store.ts";
import { engines, startIntray, team } from "../support/intray.ts";
import { refusal, sendTask, workingTask } from "../support/tasks.ts";

/** Takes SQLite's write lock as another program would. Gives the function that lets go. */
function holdWriteLock({ options }) {
  const other = new DatabaseSync(databaseFile(options.data), { timeout: 5000 });
  other.exec("begin immediate");
  return () => other.close();
}

/** SQLite reports this limit as it does a full disk. */
function allowPages({ services }, pages) {
  return services.store.write(({ query }) => query(`pragma max_page_count = ${pages}`, []));
}

async function rowCounts({ services }) {
  const counts = ["tasks", "events", "contents", "messages"].map((name) => `(select count(*) from ${name})`);
  const { rows } = await services.store.query(`select ${counts}, (select tasks from usage)`, []);
  return Object.values(rows[0]);
}

test("a write waits for another program's lock, and reads go on meanwhile", async () => {
  const people = await team();
  const release = holdWriteLock(people.intray);
  const created = sendTask(people);
  expect((await people.worker.listTasks()).tasks).toEqual([]);
  release();
  expect(await created).toMatchObject({ status: "submitted", duplicate: false });
});

test("a write that cannot get the lock fails as retryable, with nothing written", async () => {
  const people = await team();
  await people.intray.services.sweeper.stop();
  const release = holdWriteLock(people.intray);
  expect(await refusal(sendTask(people, { request_key: "k" }))).toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("write lock"),
    retry_after: 1,
  });
  release();
  expect(await sendTask(people, { request_key: "k" })).toMatchObject({ duplicate: false });
});

test("on a full disk a write leaves no part of itself, reads work, and writes resume with room", async () => {
  const people = await team();
  const { intray, requester } = people;
  const kept = await sendTask(people);
  await allowPages(intray, 1);

  const large = { request: "x".repeat(60_000), request_key: "k" };
  expect(await refusal(sendTask(people, large))).toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("full"),
  });
  expect(await rowCounts(intray)).toEqual([1, 1, 1, 1, 1]);
  expect(await requester.getTask({ task_id: kept.task_id })).toMatchObject({ revision: 1 });

  await allowPages(intray, 1_000_000);
  expect(await sendTask(people, large)).toMatchObject({ duplicate: false });
  expect(await rowCounts(intray)).toEqual([2, 2, 2, 2, 2]);
});

test("while nothing can be written, an overdue task still reads, /healthz fails, and no lease runs", async () => {
  const people = await team();
  const { intray, requester } = people;
  const expires_at = new Date(Date.now() + 60_000).toISOString();
  const [{ task_id }, leased] = [
    await sendTask(people, { expires_at }),
    await workingTask(people, { lease_seconds: 60 }),
  ];
  await intray.services.store.write(({ query }) => query("pragma query_only = on", []));
  await intray.advance(120_000);

  expect((await requester.getTask({ task_id })).status).toBe("expired");
  expect((await requester.listTasks({ status: "expired" })).tasks).toMatchObject([{ task_id }]);
  expect((await fetch(`${intray.url}/healthz`)).status).toBe(503);
  await intray.restart();
  await intray.advance(1000);
  expect((await requester.getTask({ task_id: leased.task_id })).status).toBe("working");
});

test("an account with too many writes waiting gets 503 at once, and no other does", async () => {
  const people = await team();
  const { intray } = people;
  const other = await intray.mailbox(await intray.person());
  await intray.services.sweeper.stop();
  const release = holdWriteLock(intray);
  const idle = { lane: people.owner.id, run: async () => {} };
  const waiting = Array.from({ length: mostWaitingInLane }, () => intray.services.commits.submit(idle));
  expect(await refusal(sendTask(people))).toMatchObject({
    code: "unavailable",
    message: expect.stringContaining("too many writes"),
    retry_after: 1,
  });
  const others = sendTask({ requester: other, worker: other });
  release();
  expect(await others).toMatchObject({ status: "submitted" });
  await Promise.all(waiting);
  expect(await sendTask(people)).toMatchObject({ status: "submitted" });
});

test("a second server on one folder is refused, and the first is unharmed", async () => {
  const people = await team();
  const { data } = people.intray.options;
  await expect(startIntray({ data })).rejects.toThrow(`An Intray server is already using ${data}`);
  expect(await sendTask(people)).toMatchObject({ status: "submitted" });
});

test.each(engines)(
  "on %s, a statement that cannot even be sent commits none of its neighbours",
  async (engine) => {
    const { store } = (await startIntray({ engine })).services;
    const unsendable = {
      name: "second",
      get value() {
        throw new RangeError("Invalid string length");
      },
    };
    const written = store.write(async ({ insert, withCommit }) =>
      withCommit(Promise.all([insert("meta", [{ name: "first", value: "" }]), insert("meta", [unsendable])])),
    );
    await expect(written).rejects.toThrow("Invalid string length");
    expect(await store.write((transaction) => readMeta(transaction, "first"))).toBeUndefined();
  },
);
