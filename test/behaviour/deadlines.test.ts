import { expect, onTestFinished, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../src/contract/limits.ts";
import {
  notifications,
  refusal,
  refused,
  reread,
  sendTask,
  steer,
  update,
  workingTask,
} from "../support/tasks.ts";
import { fromNow, onEachEngine, pairOf } from "./support/shared-server.ts";

onEachEngine(() => {
  test("a deadline must be ahead, and within 7 days", async (team) => {
    const within = (time) => sendTask(team, { expires_at: fromNow(team.intray, time) });
    for (const time of [-MINUTE, 0, 7 * DAY + MINUTE]) {
      expect(await refusal(within(time))).toMatchObject({ code: "invalid_argument", field: "expires_at" });
    }
    expect((await within(7 * DAY)).status).toBe("submitted");
  });

  test("an unfinished task expires, and both sides are told once", async (team) => {
    const task = await workingTask(team);
    await team.intray.advance(DAY + HOUR);
    const expired = await reread(team, task);
    expect(expired).toMatchObject({
      status: "expired",
      state: "failed",
      error: { code: "expired" },
      revision: 3,
    });
    expect(expired.events.at(-1)).toMatchObject({ actor: "server", created_at: task.expires_at });
    for (const mailbox of [team.requester, team.worker]) {
      expect((await notifications(mailbox)).filter(({ status }) => status === "expired")).toHaveLength(1);
    }
  });

  test("a task is expired from the instant of its deadline, before any sweep", async (team) => {
    const { intray, worker } = team;
    const tasks = await Promise.all(Array.from({ length: 100 }, () => sendTask(team)));
    await intray.services.sweeper.stop();
    onTestFinished(() => intray.restart());
    await intray.advance(DAY);

    const statusesIn = async (filter) => (await worker.listTasks(filter)).tasks.map(({ status }) => status);
    expect(await statusesIn({})).toEqual(tasks.map(() => "expired"));
    expect(await refused(update(worker, tasks[0], "start"))).toBe("task_expired");
    expect((await reread(team, tasks[1])).status).toBe("expired");
    expect(await worker.claimTask()).toEqual({ task: null });
    expect(await statusesIn({ status: "submitted" })).toEqual([]);
    expect(await statusesIn({ status: "expired" })).toHaveLength(100);
  });

  test("the owner can extend a deadline, to at most 7 days from now", async (team) => {
    const { intray, owner } = team;
    const task = await workingTask(team);
    await intray.advance(20 * HOUR);
    const extend = (time) => steer(owner, task, "extend", { expires_at: fromNow(intray, time) });
    for (const time of [HOUR, 7 * DAY + MINUTE])
      expect((await refusal(extend(time))).field).toBe("expires_at");
    await extend(7 * DAY);
    await intray.advance(7 * DAY - MINUTE);
    expect((await reread(team, task)).status).toBe("working");
    await intray.advance(MINUTE);
    expect((await reread(team, task)).status).toBe("expired");
  });

  test("finished or not, a task stays until 7 days after its deadline, and then nothing of it is left", async (shared) => {
    const { intray } = shared;
    const owner = await intray.person();
    const team = await pairOf(intray, owner, owner);
    const create = () => sendTask(team, { request_key: "review" });
    const unfinished = await create();
    const finished = await update(team.worker, await workingTask(team), "complete", { result: "Done" });

    await intray.advance(8 * DAY - MINUTE);
    expect((await reread(team, unfinished)).status).toBe("expired");
    expect((await reread(team, finished)).result).toBe("Done");

    await intray.advance(MINUTE);
    for (const task of [unfinished, finished])
      expect(await refused(reread(team, task))).toBe("task_not_found");
    expect((await team.worker.listTasks()).tasks).toEqual([]);
    expect(await notifications(team.worker)).toEqual([]);
    expect((await owner.getAccount()).usage).toMatchObject({ tasks: 0, bytes: 0 });
    for (const table of ["events", "contents"]) {
      const rows = intray.services.store.db.selectFrom(table).selectAll();
      expect(await rows.where("task_id", "in", [unfinished.task_id, finished.task_id]).execute()).toEqual([]);
    }
    expect((await create()).duplicate).toBe(false);
  });
});
