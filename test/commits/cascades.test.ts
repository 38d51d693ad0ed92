import { describe, expect, test } from "vitest";
import { batchLimits } from "../../src/store/commits/budget.ts";
import { engines, team } from "../support/intray.ts";
import { complete, reread, sendTask, update, workingTask } from "../support/tasks.ts";

const count = 2 * batchLimits.rows + 50;

const shapes = {
  wide: (people, root) =>
    Promise.all(Array.from({ length: count }, () => sendTask(people, { depends_on: [root.task_id] }))),
  async deep(people, root) {
    const chain = [root];
    while (chain.length <= batchLimits.rows + 50)
      chain.push(await sendTask(people, { depends_on: [chain.at(-1).task_id] }));
    return chain.slice(1);
  },
};

async function statusCounts({ services }) {
  const counts = {};
  for (const { status } of await services.store.db.selectFrom("tasks").select("status").execute())
    counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}

describe.each(engines)("on %s", (engine) => {
  test.each(Object.keys(shapes))(
    "a %s failure is finished after a restart, and nothing is handed out meanwhile",
    async (shape) => {
      const people = await team({ engine });
      const { intray, owner, worker } = people;
      const root = await workingTask(people);
      const dependents = await shapes[shape](people, root);
      await intray.services.sweeper.stop();
      await update(worker, root, "fail");

      const { failed, blocked } = await statusCounts(intray);
      expect(failed).toBeLessThanOrEqual(batchLimits.rows + 1);
      expect(failed + blocked).toBe(dependents.length + 1);
      expect(await worker.claimTask()).toEqual({ task: null });
      await owner.deleteTask({ task_id: root.task_id });

      await intray.restart();
      await intray.advance(0);
      expect(await statusCounts(intray)).toEqual({ failed: dependents.length });
      expect(await reread(people, dependents.at(-1))).toMatchObject({
        revision: 2,
        error: { code: "dependency_failed" },
      });
    },
  );

  test("a wide release reaches every dependent by itself, with the result", async () => {
    const people = await team({ engine });
    const root = await workingTask(people);
    const dependents = await shapes.wide(people, root);
    await complete(people.worker, root, "Built");
    const waits = dependents.map(({ task_id }) =>
      people.worker.getTask({ task_id, after_revision: 1, wait_seconds: 50 }),
    );
    for (const task of await Promise.all(waits))
      expect(task).toMatchObject({ status: "submitted", revision: 2, dependencies: [{ result: "Built" }] });
  });

  test("a dependent that refuses its consequence fails no write, and holds up no other dependent", async () => {
    const people = await team({ engine });
    const { intray, requester, worker } = people;
    const neighbour = await intray.person();
    const theirs = await intray.mailbox(neighbour);
    await intray.pair(requester, theirs);
    const root = await update(theirs, await sendTask({ requester, worker: theirs }), "start");
    const depends_on = [root.task_id];
    await sendTask({ requester: theirs, worker: theirs }, { depends_on });
    const other = await sendTask(people, { depends_on });
    // Every command on a task whose account has no counters is refused.
    await intray.services.store.write(({ db }) =>
      db.deleteFrom("usage").where("account_id", "=", neighbour.id).execute(),
    );

    const [completed, unrelated] = await Promise.all([
      complete(theirs, root),
      sendTask({ requester, worker }),
    ]);
    expect([completed.status, unrelated.status]).toEqual(["completed", "submitted"]);
    expect((await reread(people, other)).status).toBe("submitted");
    expect(intray.log.join("")).toContain("refused the consequence");
  });
});
