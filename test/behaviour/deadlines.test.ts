import { expect, onTestFinished, test } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/contract/limits.ts";
import {
  answer,
  complete,
  decide,
  notifications,
  refusal,
  refused,
  reread,
  sendTask,
  steer,
  taskAwaitingApproval,
  update,
  workingTask,
} from "../support/tasks.ts";
import { fromNow, onEachEngine } from "./support/shared-server.ts";

onEachEngine(() => {
  test("a deadline must be ahead, and within 7 days", async (team) => {
    const within = (time) => sendTask(team, { expires_at: fromNow(team.intray, time) });
    for (const time of [-MINUTE, 0, 7 * DAY + MINUTE]) {
      expect(await refusal(within(time))).toMatchObject({ code: "invalid_argument", field: "expires_at" });
    }
    expect((await within(7 * DAY)).status).toBe("submitted");
  });

  test("a task that nobody waits for expires after a day, and both sides are told once", async (team) => {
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

  test("a task is expired from the instant of its deadline, before any sweep, and reading it writes nothing", async (team) => {
    const { intray, worker } = team;
    const expires_at = fromNow(intray, DAY);
    const tasks = await Promise.all(Array.from({ length: 100 }, () => sendTask(team, { expires_at })));
    await intray.services.sweeper.stop();
    onTestFinished(() => intray.restart());
    await intray.advance(DAY);

    const statusesIn = async (filter) => (await worker.listTasks(filter)).tasks.map(({ status }) => status);
    expect(await statusesIn({})).toEqual(tasks.map(() => "expired"));
    expect(await refused(update(worker, tasks[0], "start"))).toBe("task_expired");
    const { status, events } = await reread(team, tasks[1]);
    expect([status, events.at(-1).action]).toEqual(["expired", "expire"]);
    expect(await worker.claimTask()).toEqual({ task: null });
    expect(await statusesIn({ status: "submitted" })).toEqual([]);
    expect(await statusesIn({ status: "expired" })).toHaveLength(100);
    const stored = intray.services.store.db
      .selectFrom("tasks")
      .select("id")
      .where("worker_id", "=", worker.id);
    expect(await stored.where("status", "=", "expired").execute()).toEqual([]);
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

  const waits = {
    "a decision": async (team) => {
      const task = await taskAwaitingApproval(team);
      return [task, () => decide(team.owner, task, "approved")];
    },
    "an answer": async (team) => {
      const task = await update(team.worker, await workingTask(team), "request_input", { note: "Which?" });
      return [task, () => answer(team.requester, task)];
    },
    "its owner, after an interruption": async (team) => {
      const task = await workingTask(team, { lease_seconds: 1 });
      await team.intray.advance(2 * SECOND);
      return [task, async () => steer(team.owner, await reread(team, task), "run_again")];
    },
    "a dependency": async (team) => {
      const first = await taskAwaitingApproval(team);
      const task = await sendTask(team, { depends_on: [first.task_id] });
      return [task, async () => complete(team.worker, await decide(team.owner, first, "approved"))];
    },
    "a subtask": async (team) => {
      const task = await workingTask(team);
      const other = { requester: team.worker, worker: team.requester };
      const subtask = await update(other.worker, await sendTask(other, { parent_id: task.task_id }), "start");
      const asked = await update(other.worker, subtask, "request_approval", { note: "May I?" });
      return [task, () => update(other.worker, asked, "fail")];
    },
  };

  for (const [what, begin] of Object.entries(waits)) {
    test(`a default deadline stands still while the task waits for ${what}`, async (team) => {
      const { intray } = team;
      const [task, end] = await begin(team);
      await intray.advance(3 * DAY);
      const waiting = await reread(team, task);
      expect(waiting.default_deadline).toBe("paused");
      expect(Date.parse(waiting.expires_at) - intray.clock.now()).toBeGreaterThan(DAY - 2 * MINUTE);

      await end();
      await intray.advance(DAY - MINUTE);
      expect((await reread(team, task)).default_deadline).toBe("running");
      await intray.advance(MINUTE);
      expect((await reread(team, task)).status).toBe("expired");
    });
  }

  const outages = {
    "the machine sleeps": (intray) => intray.clock.suspend(3 * DAY),
    async "no server runs"(intray) {
      await intray.stop();
      await intray.advance(3 * DAY);
      await intray.restart();
    },
  };

  for (const [when, outage] of Object.entries(outages)) {
    test(`while ${when}, a default deadline stands still and a chosen one does not`, async (team) => {
      const { intray, owner } = team;
      const expires_at = fromNow(intray, 2 * DAY);
      const [running, extended] = [await workingTask(team), await workingTask(team)];
      const chosen = await taskAwaitingApproval(team, "Deploy", { expires_at });
      await intray.advance(10 * HOUR);
      await outage(intray);

      expect(await reread(team, chosen)).toMatchObject({ status: "expired", updated_at: expires_at });
      await steer(owner, extended, "extend", { expires_at: fromNow(intray, 2 * DAY) });
      await intray.advance(14 * HOUR - MINUTE);
      expect((await reread(team, running)).status).toBe("working");
      await intray.advance(2 * MINUTE);
      expect((await reread(team, running)).status).toBe("expired");
    });
  }
});
