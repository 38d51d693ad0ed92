import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { HOUR, SECOND } from "../../src/contract/limits.ts";
import { serveCli } from "../support/cli.ts";
import { engines, team } from "../support/intray.ts";
import { sendTask, workingTask } from "../support/tasks.ts";
import { flagsOf } from "./sample.ts";

describe.each(engines)("on %s", (engine) => {
  test("SIGTERM answers every wait, keeps every write that it acknowledged, and exits cleanly", async () => {
    const people = await team({ engine });
    const { intray } = people;
    await intray.stop();
    const server = await serveCli(flagsOf(intray.options));
    const requester = createClient({ url: server.url, token: people.requester.token, retries: 0 });
    const wait = requester.readMessages({ wait_seconds: 50 });
    const send = () => sendTask({ requester, worker: people.worker });
    await send();

    const writes = Array.from({ length: 50 }, send);
    await writes[0];
    const exited = server.stop("SIGTERM");
    const acknowledged = (await Promise.allSettled(writes)).flatMap(({ value }) => value?.task_id ?? []);
    expect(await wait).toMatchObject({ messages: [] });
    expect(await exited).toMatchObject({ status: 0 });

    await intray.restart();
    const { tasks } = await people.worker.listTasks();
    expect(tasks.slice(1).map(({ task_id }) => task_id)).toEqual(acknowledged.sort());
  });

  const outages = {
    "no server runs": async (intray) => {
      await intray.stop();
      await intray.advance(HOUR);
      await intray.restart();
    },
    "the machine sleeps": (intray) => intray.clock.suspend(HOUR),
  };
  test.each(Object.keys(outages))("a lease's clock stops while %s, and then runs on", async (outage) => {
    const people = await team({ engine });
    const { intray } = people;
    const { task_id } = await workingTask(people, { lease_seconds: 60 });
    const requester = createClient({ url: intray.url, token: people.requester.token });
    await intray.advance(30 * SECOND);
    await outages[outage](intray);
    await intray.advance(15 * SECOND);
    expect(await requester.getTask({ task_id })).toMatchObject({ status: "working", revision: 2 });
    await intray.advance(25 * SECOND);
    expect(await requester.getTask({ task_id })).toMatchObject({ status: "interrupted" });
  });
});

test("a stopped server's database is one whole file", async () => {
  const people = await team();
  const { intray, requester } = people;
  const { task_id } = await sendTask(people);
  await intray.stop();
  const data = join(intray.folder, "moved");
  mkdirSync(data);
  for (const name of ["intray.db", "intray.key"])
    copyFileSync(join(intray.options.data, name), join(data, name));
  await intray.restart({ data });
  const again = createClient({ url: intray.url, token: requester.token });
  expect(await again.getTask({ task_id })).toMatchObject({ revision: 1 });
});
