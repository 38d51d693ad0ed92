import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/contract/limits.ts";
import { newKey } from "../../src/store/encryption/vault.ts";
import { cliJson } from "../support/cli.ts";
import { TestClock } from "../support/clock.ts";
import { engines, startIntray, team } from "../support/intray.ts";
import { startPostgres } from "../support/postgres.ts";
import { reread, sendTask, update, workingTask } from "../support/tasks.ts";
import { flagsOf } from "./sample.ts";

async function claimAll({ worker }) {
  const titles = [];
  for (let claim = await worker.claimTask(); claim.task; claim = await worker.claimTask())
    titles.push(claim.task.title);
  return titles;
}

/** A task that a lapse would start again, claimed under a lease. */
async function leasedTask(people, lease_seconds) {
  await sendTask(people, { max_attempts: 2 });
  return (await people.worker.claimTask({ lease_seconds })).task;
}

const firstAttempt = { status: "working", attempt: 1 };

describe.each(engines)("on %s", (engine) => {
  test.each([
    ["ahead", HOUR],
    ["back", -HOUR],
  ])("a clock that is set %s neither shortens nor lengthens a lease", async (_, step) => {
    const people = await team({ engine });
    const { intray } = people;
    const task = await leasedTask(people, 60);
    await intray.advance(20 * SECOND);
    intray.clock.step(step);
    // A sweep may come between the jump and the tick that notices it.
    await intray.services.sweeper.sweep();
    await intray.advance(20 * SECOND);
    expect(await reread(people, task)).toMatchObject(firstAttempt);
    await intray.advance(25 * SECOND);
    expect(await reread(people, task)).toMatchObject({ status: "submitted", attempt: 2 });
  });

  test("tasks keep their order, in queues and behind cursors, when the clock is set back", async () => {
    const people = await team({ engine });
    const { intray, worker } = people;
    const first = await sendTask(people, { title: "1" });
    intray.clock.step(-HOUR);
    await sendTask(people, { title: "2" });
    await intray.restart();
    intray.clock.step(-DAY);
    await sendTask(people, { title: "3" });
    const { tasks } = await worker.listTasks({ after: first.task_id });
    expect(tasks.map(({ title }) => title)).toEqual(["2", "3"]);
    expect(await claimAll(people)).toEqual(["1", "2", "3"]);
  });

  test("a wait ends on the task as it then is, even if no notice came", async () => {
    const people = await team({ engine });
    const { intray, requester } = people;
    const leaver = await intray.person();
    const worker = await intray.mailbox(leaver);
    await intray.pair(requester, worker);
    const { task_id } = await workingTask({ requester, worker });
    const waits = Promise.all([
      requester.getTask({ task_id, after_revision: 2, wait_seconds: 50 }),
      requester.readMessages({ after_sequence: 1, wait_seconds: 50 }),
    ]);
    await expect.poll(() => intray.services.waits.count).toBe(2);
    await cliJson([
      "admin",
      "account",
      "remove",
      "--email",
      leaver.email,
      "--yes",
      ...flagsOf(intray.options),
    ]);
    await intray.advance(MINUTE);
    expect(await waits).toMatchObject([{ status: "failed" }, { messages: [{ task_id }] }]);
  });
});

describe.runIf(engines.includes("postgres"))("on PostgreSQL", () => {
  test("an outage costs no lease, however often A2A lists the tasks", async () => {
    const postgres = await startPostgres({ fsync: "off" });
    onTestFinished(postgres.remove);
    const people = await team({ database: postgres.url });
    const { intray, requester, worker } = people;
    const list = () =>
      fetch(`${intray.url}/a2a/${worker.id}/tasks`, {
        headers: { authorization: `Bearer ${requester.token}`, "a2a-version": "1.0" },
      });
    const task = await leasedTask(people, 30);
    await postgres.stop();
    await intray.clock.advance(40 * SECOND);
    await postgres.start();
    await expect.poll(async () => (await list()).status).toBe(200);
    await intray.advance(SECOND);
    expect(await reread(people, task)).toMatchObject(firstAttempt);
  });

  test("a second server whose clock is ahead ends no lease, and keeps the queue's order", async () => {
    const people = await team({ engine: "postgres", key: newKey() });
    const task = await leasedTask(people, 60);
    const clock = new TestClock();
    clock.step(5 * MINUTE);
    const { database, key } = people.intray.options;
    const ahead = await startIntray({ database, key, clock });
    await ahead.advance(SECOND);
    await people.intray.advance(SECOND);
    expect(await update(people.worker, task, "progress")).toMatchObject(firstAttempt);
    await ahead.advance(SECOND);
    expect(await reread(people, task)).toMatchObject(firstAttempt);

    const there = { ...people, requester: createClient({ url: ahead.url, token: people.requester.token }) };
    for (const [title, side] of [
      ["1", there],
      ["2", people],
      ["3", there],
    ])
      await sendTask(side, { title });
    expect(await claimAll(people)).toEqual(["1", "2", "3"]);
  });

  test("a server whose machine's clock is wrong goes by the database's", async () => {
    const people = await team({ engine: "postgres" });
    const trueTime = Date.now();
    const task = await sendTask(people, { expires_at: new Date(trueTime + 2 * MINUTE).toISOString() });
    vi.useFakeTimers({ toFake: ["Date"], now: trueTime + 5 * MINUTE, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    await people.intray.advance(SECOND);
    expect((await reread(people, task)).status).toBe("submitted");
    expect(Date.parse((await sendTask(people)).created_at) - trueTime).toBeLessThan(MINUTE);
  });
});
