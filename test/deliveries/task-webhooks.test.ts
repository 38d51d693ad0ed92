import { describe, expect, test } from "vitest";
import { TaskWebhooks } from "../../src/services/deliveries/task-webhooks.ts";
import { engines } from "../support/intray.ts";
import { refusal, sendTask, update, workingTask } from "../support/tasks.ts";
import {
  notificationOf,
  rowCount,
  say,
  subscribe,
  teamWithReceivers,
  untilIdle,
  waitOutPause,
} from "./support.ts";

async function withAdapter(options) {
  const team = await teamWithReceivers(options);
  const { services } = team.intray;
  const webhooks = new TaskWebhooks(services, "example", async ({ event, settings }) =>
    event.action === "progress" ? [] : [{ headers: { authorization: settings.key }, body: event.status }],
  );
  const webhook = { name: "first", url: team.receiver.url, settings: { key: "secret" } };
  return { ...team, webhooks, webhook, agentOf: ({ token }) => services.agents.byToken(token) };
}

describe.each(engines)("a webhook on one task, on %s", (engine) => {
  test("catches up, keeps its headers on retries, and is erased with the task", async () => {
    const team = await withAdapter({ engine });
    const { intray, worker, receiver, webhooks, webhook } = team;
    const agent = await team.agentOf(team.requester);
    const task = await workingTask(team);
    receiver.answer = () => (receiver.posts.length === 1 ? 503 : 200);
    await webhooks.set(agent, task.task_id, webhook, 0);
    await webhooks.set(agent, task.task_id, webhook, 0);
    await workingTask(team);
    await update(worker, await update(worker, task, "progress", { progress: 50 }), "complete", {
      result: "Done",
    });
    await waitOutPause(intray);

    expect(receiver.posts.map(({ headers, text }) => `${headers.authorization} ${text}`)).toEqual(
      ["submitted", "submitted", "working", "completed"].map((status) => `secret ${status}`),
    );
    expect((await notificationOf(worker, task, 1)).stage).toBe("stored");
    expect((await notificationOf(worker, task, 4)).stage).toBe("accepted");

    await team.owner.deleteTask({ task_id: task.task_id });
    for (const table of ["subscriptions", "deliveries", "delivery_outcomes"])
      expect(await rowCount(intray, table)).toBe(0);
  });
});

test("each participant has its own, and to anyone else the task does not exist", async () => {
  const team = await withAdapter();
  const { intray, webhooks, webhook } = team;
  const [requester, worker, outsider] = await Promise.all(
    [team.requester, team.worker, await intray.mailbox(team.owner)].map(team.agentOf),
  );
  const task = await sendTask(team);
  const id = task.task_id;
  await webhooks.set(requester, id, webhook);
  await webhooks.remove(worker, id, "first");
  expect(await webhooks.list(worker, id)).toEqual([]);
  expect(await webhooks.list(requester, id)).toEqual([webhook]);
  for (const call of [
    webhooks.set(outsider, id, webhook),
    webhooks.list(outsider, id),
    webhooks.remove(outsider, id, "first"),
  ].map(refusal))
    expect((await call).code).toBe("task_not_found");

  await webhooks.remove(requester, id, "first");
  await update(team.worker, task, "start");
  await untilIdle(intray);
  expect(team.receiver.posts).toEqual([]);
});

test("one account's posts under way are bounded, delay no other account, and all go out", async () => {
  const team = await withAdapter();
  const { intray, receiver, other, webhooks, webhook } = team;
  const agent = await team.agentOf(team.requester);
  const tasks = await Promise.all(Array.from({ length: 21 }, () => sendTask(team)));
  for (const { task_id } of tasks)
    for (let n = 0; n < 10; n++) await webhooks.set(agent, task_id, { ...webhook, name: `${n}` });
  const neighbour = await intray.mailbox(await intray.person());
  await intray.pair(team.requester, neighbour);
  await subscribe(neighbour, other);

  let release: (status: number) => void;
  const held = new Promise((resolve) => (release = resolve));
  receiver.answer = () => held;
  await Promise.all(tasks.slice(1).map((task) => update(team.worker, task, "start")));
  await update(team.worker, tasks[0], "start");
  await say({ ...team, worker: neighbour }, "Hello");
  await other.next();
  const { db } = intray.services.store;
  const leased = db
    .selectFrom("subscriptions")
    .select("id")
    .where("kind", "=", "example")
    .where("lease", "is not", null);
  expect((await leased.execute()).length).toBeLessThanOrEqual(200);

  release(200);
  await waitOutPause(intray);
  expect(await rowCount(intray, "delivery_outcomes")).toBe(210);
});
