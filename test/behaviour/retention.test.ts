import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/contract/limits.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import { team as newTeam } from "../support/intray.ts";
import {
  attach,
  complete,
  notifications,
  refusal,
  refused,
  reread,
  sendTask,
  update,
  workingTask,
} from "../support/tasks.ts";
import { onEachEngine, pairOf } from "./support/shared-server.ts";

async function teamOn(plan, { intray }) {
  const owner = await intray.person({ plan });
  return { intray, owner, ...(await pairOf(intray, owner, owner)) };
}

async function finishedTask(team) {
  return complete(team.worker, await workingTask(team));
}

async function rowsOf({ services }, task_id) {
  const rows = ["events", "contents", "files"].map((table) =>
    services.store.db.selectFrom(table).selectAll().where("task_id", "=", task_id).execute(),
  );
  return (await Promise.all(rows)).flat();
}

onEachEngine(() => {
  test("the first account and invited people keep their results", async (shared) => {
    const teams = [shared, await teamOn(undefined, shared)];
    const tasks = await Promise.all(teams.map(finishedTask));
    await shared.intray.advance(20 * DAY);
    for (const [index, team] of teams.entries())
      expect(await reread(team, tasks[index])).toMatchObject({ result: "Done", erases_at: null });
  });

  test("on standard, a task shows its erasure date, and then nothing of it is left", async (shared) => {
    const team = await teamOn("standard", shared);
    const { intray, owner } = team;
    const create = () => sendTask(team, { request_key: "review" });
    const [unfinished, finished] = [await create(), await finishedTask(team)];
    expect(Date.parse(finished.erases_at) - Date.parse(finished.expires_at)).toBe(7 * DAY);

    await intray.advance(8 * DAY - MINUTE);
    expect((await reread(team, unfinished)).status).toBe("expired");
    expect((await reread(team, finished)).result).toBe("Done");

    await intray.advance(2 * MINUTE);
    for (const task of [unfinished, finished]) {
      expect(await refused(reread(team, task))).toBe("task_not_found");
      expect(await rowsOf(intray, task.task_id)).toEqual([]);
    }
    expect((await team.worker.listTasks()).tasks).toEqual([]);
    expect(await notifications(team.worker)).toEqual([]);
    expect((await owner.getAccount()).usage).toMatchObject({ tasks: 0, bytes: 0 });
    expect((await create()).duplicate).toBe(false);
  });

  test("a change of plan applies to old tasks, and never erases them at once", async (shared) => {
    const team = await teamOn("standard", shared);
    const move = (plan) => shared.owner.setPlan({ account_id: team.owner.id, plan });
    const task = await finishedTask(team);
    await move("member");
    expect((await reread(team, task)).erases_at).toBe(null);
    await team.intray.advance(30 * DAY);

    await move("standard");
    const left = Date.parse((await reread(team, task)).erases_at) - team.intray.clock.now();
    expect(Math.round(left / HOUR)).toBe(7 * 24);
    await team.intray.advance(7 * DAY - MINUTE);
    expect((await reread(team, task)).result).toBe("Done");
    await team.intray.advance(2 * MINUTE);
    expect(await refused(reread(team, task))).toBe("task_not_found");
  });

  test("the owner deletes a finished task, with its history and files, and nobody else can", async (shared) => {
    const { intray, neighbour } = shared;
    const owner = await intray.person();
    const team = await pairOf(intray, owner, neighbour);
    const create = () => sendTask(team, { request_key: "once" });
    const started = await update(team.worker, await create(), "start");
    const { task_id } = started;
    await attach(team.worker, started);
    expect(await refused(owner.deleteTask({ task_id }))).toBe("invalid_task_transition");
    await complete(team.worker, started);
    for (const other of [team.requester, team.worker, neighbour])
      expect(await refused(other.deleteTask({ task_id }))).toBe("forbidden");
    expect(await refused(shared.owner.deleteTask({ task_id }))).toBe("task_not_found");

    expect(await owner.deleteTask({ task_id })).toEqual({ deleted: true });
    await intray.advance(0);
    expect(await refused(team.worker.getTask({ task_id }))).toBe("task_not_found");
    expect(await rowsOf(intray, task_id)).toEqual([]);
    expect((await owner.getAccount()).usage).toEqual({ tasks: 0, bytes: 0, file_bytes: 0 });

    // A late retry of the creation must not have the work done again.
    expect((await refusal(create())).message).toContain("has since been deleted");
    await intray.advance(7 * DAY + MINUTE);
    expect((await create()).duplicate).toBe(false);
  });

  test("deleting a task takes nothing from its dependents, and does not stop its subtasks", async (team) => {
    const { owner, requester, worker } = team;
    const root = await workingTask(team);
    const other = { requester: worker, worker: requester };
    const subtask = await update(requester, await sendTask(other, { parent_id: root.task_id }), "start");
    const { file_id } = await attach(worker, root);
    const { task_id } = await sendTask(team, { depends_on: [root.task_id] });
    await complete(worker, root, "Built");
    await owner.deleteTask({ task_id: root.task_id });
    await team.intray.advance(0);

    expect((await worker.getTask({ task_id })).dependencies).toMatchObject([{ result: "Built" }]);
    expect(await text(await worker.downloadFile({ task_id, file_id }))).toBe("Notes");
    expect((await sendTask(team, { parent_id: subtask.task_id })).status).toBe("submitted");
  });
});

test("the operator can give any plan a retention", async () => {
  const team = await newTeam({
    plans: { ...defaultPlans, max: { ...defaultPlans.max, retention_days: 30 } },
  });
  const task = await finishedTask(team);
  await team.intray.advance(31 * DAY - MINUTE);
  expect((await reread(team, task)).result).toBe("Done");
  await team.intray.advance(2 * MINUTE);
  expect(await refused(reread(team, task))).toBe("task_not_found");
});

test.each([
  ["while the server runs", (intray) => intray.advance(SECOND)],
  ["as the server starts", (intray) => intray.restart()],
])("a clock that is 30 days ahead for a moment, %s, erases and expires nothing", async (_, meanwhile) => {
  const team = await newTeam({ plan: "standard" });
  const { intray, owner, requester, worker } = team;
  const [finished, running] = [await finishedTask(team), await workingTask(team, { lease_seconds: 60 })];
  await requester.sendMessage({ recipient_id: worker.id, text: "Hello" });
  const { messages } = await worker.readMessages();

  intray.clock.step(30 * DAY);
  await meanwhile(intray);
  await sendTask({ requester, worker: requester });
  await intray.advance(2 * SECOND);
  intray.clock.step(-30 * DAY);
  await intray.advance(SECOND);

  expect((await reread(team, finished)).result).toBe("Done");
  expect((await reread(team, running)).status).toBe("working");
  expect((await worker.readMessages()).messages).toEqual(messages);
  expect((await owner.getActivity()).days.some(({ completed }) => completed === 1)).toBe(true);
  await intray.advance(3 * HOUR);
  expect((await reread(team, finished)).result).toBe("Done");
});

test("a jump that lasts is believed within two hours", async () => {
  const team = await newTeam({ plan: "standard" });
  const task = await finishedTask(team);
  await team.intray.clock.suspend(30 * DAY);
  await team.intray.advance(59 * MINUTE);
  expect((await reread(team, task)).result).toBe("Done");
  await team.intray.advance(2 * MINUTE);
  await team.intray.advance(HOUR);
  expect(await refused(reread(team, task))).toBe("task_not_found");
});
