import { expect, test } from "vitest";
import { DAY, SECOND } from "../../src/contract/limits.ts";
import {
  answer,
  cancel,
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

/** How a task comes to have each status. */
const reach = {
  submitted: sendTask,
  working: workingTask,
  awaiting_approval: taskAwaitingApproval,
  awaiting_input: async (team) =>
    update(team.worker, await workingTask(team), "request_input", { note: "Which?" }),
  cancel_requested: async (team) => cancel(team.requester, await workingTask(team)),
  async interrupted(team) {
    const task = await workingTask(team, { lease_seconds: 60 });
    await team.intray.advance(60 * SECOND);
    return reread(team, task);
  },
  completed: async (team) => update(team.worker, await workingTask(team), "complete", { result: "Done" }),
  failed: async (team) => update(team.worker, await sendTask(team), "fail"),
  rejected: async (team) => update(team.worker, await sendTask(team), "reject"),
  cancelled: async (team) => cancel(team.requester, await sendTask(team)),
  async expired(team) {
    const task = await sendTask(team, { expires_at: fromNow(team.intray, 60 * SECOND) });
    await team.intray.advance(60 * SECOND);
    return reread(team, task);
  },
};

const report = (action, fields) => (team, task) => update(team.worker, task, action, fields);
const press = (action) => (team, task) => steer(team.owner, task, action);
const choose = (decision) => (team, task) =>
  decide(team.owner, { approval: { id: "0".repeat(32) }, ...task }, decision);

const attempts = {
  start: report("start"),
  reject: report("reject"),
  progress: report("progress", { note: "Halfway" }),
  request_approval: report("request_approval", { note: "Publish" }),
  request_input: report("request_input", { note: "Which?" }),
  complete: report("complete", { result: "Done" }),
  fail: report("fail"),
  cancelled: report("cancelled"),
  approve: choose("approved"),
  decline: choose("declined"),
  answer: (team, task) => answer(team.requester, task),
  cancel: (team, task) => cancel(team.requester, task),
  run_again: press("run_again"),
  give_up: press("give_up"),
  stop_waiting: press("stop_waiting"),
  extend: (team, task) => steer(team.owner, task, "extend", { expires_at: fromNow(team.intray, 3 * DAY) }),
};

const endings = { fail: "failed", cancelled: "cancelled" };
const work = {
  ...endings,
  progress: "working",
  request_approval: "awaiting_approval",
  request_input: "awaiting_input",
  complete: "completed",
};

/** Written out apart from the product's own table, so that a change to that one shows here. */
const allowed = {
  submitted: { ...endings, start: "working", reject: "rejected", cancel: "cancelled", extend: "submitted" },
  working: { ...work, cancel: "cancel_requested", extend: "working" },
  awaiting_approval: {
    ...endings,
    approve: "working",
    decline: "working",
    cancel: "cancel_requested",
    extend: "awaiting_approval",
  },
  awaiting_input: { ...endings, answer: "working", cancel: "cancelled", extend: "awaiting_input" },
  interrupted: {
    ...work,
    cancel: "cancelled",
    run_again: "submitted",
    give_up: "failed",
    extend: "interrupted",
  },
  cancel_requested: {
    ...endings,
    complete: "completed",
    stop_waiting: "cancelled",
    extend: "cancel_requested",
  },
};

const states = {
  submitted: "submitted",
  working: "working",
  awaiting_approval: "auth-required",
  awaiting_input: "input-required",
  interrupted: "working",
  cancel_requested: "working",
  completed: "completed",
  failed: "failed",
  rejected: "rejected",
  cancelled: "canceled",
  expired: "failed",
};

function reasonFor(status, action) {
  if (action === "approve" || action === "decline")
    return /task_revision_conflict|task_already_finished|task_expired/;
  if (status === "expired") return /task_expired/;
  if (!allowed[status]) return /task_already_finished/;
  return status === "awaiting_approval" && action in work
    ? /approval_pending/
    : /invalid_task_transition|approval_pending/;
}

onEachEngine(() => {
  test.for(Object.keys(allowed))("a task that is %s makes each move that it may", async (status, team) => {
    for (const [action, to] of Object.entries(allowed[status])) {
      const before = await reach[status](team);
      const revision = before.revision + 1;
      expect(await attempts[action](team, before), action).toMatchObject({
        status: to,
        state: states[to],
        revision,
        applied_revision: revision,
        duplicate: false,
      });
      const { events } = await reread(team, before);
      expect(events.slice(before.revision), action).toMatchObject([{ revision, action, status: to }]);
    }
  });

  test.for(Object.keys(reach))(
    "a task that is %s refuses every other move, unchanged",
    async (status, team) => {
      const before = await reread(team, await reach[status](team));
      expect(before).toMatchObject({ status, state: states[status] });
      for (const action of Object.keys(attempts).filter((action) => !allowed[status]?.[action])) {
        const tried = attempts[action](team, before);
        if (action === "cancel" && status.startsWith("cancel")) await tried;
        else expect(await refused(tried), action).toMatch(reasonFor(status, action));
      }
      expect(await reread(team, before)).toEqual(before);
    },
  );

  test("history names who made each revision", async (team) => {
    const { owner, requester, worker } = team;
    const decided = await decide(owner, await taskAwaitingApproval(team), "declined", "Use staging");
    const { events } = await reread(team, await cancel(requester, decided, { note: "Too late" }));
    expect(events).toMatchObject([
      { revision: 1, actor: "requester", actor_id: requester.id, action: "create", note: null },
      { revision: 2, actor: "worker", actor_id: worker.id, action: "start" },
      { revision: 3, actor: "worker", action: "request_approval", note: "Deploy to staging" },
      { revision: 4, actor: "owner", actor_id: owner.id, action: "decline", note: "Use staging" },
      { revision: 5, actor: "requester", action: "cancel", note: "Too late" },
    ]);
  });

  test("each side may take only its own actions", async (team) => {
    const { requester, worker } = team;
    const task = await reach.awaiting_input(team);
    expect(await refused(update(requester, task, "fail"))).toBe("forbidden");
    expect(await refused(answer(worker, task))).toBe("forbidden");
    expect(await refused(cancel(worker, task))).toBe("forbidden");
    expect(await refused(steer(requester, task, "give_up"))).toBe("forbidden");
  });

  test("a stale revision is refused with the current one", async (team) => {
    const task = await workingTask(team);
    for (const revision of [1, 3]) {
      for (const call of [attempts.progress, attempts.cancel, attempts.extend]) {
        expect(await refusal(call(team, { ...task, revision }))).toMatchObject({
          code: "task_revision_conflict",
          current_revision: 2,
          message: expect.stringContaining("revision 2"),
        });
      }
    }
  });

  test("progress stays within 0 to 100, never falls, and is kept when omitted", async (team) => {
    const task = await workingTask(team, { progress: 40 });
    for (const progress of [39, -1, 101]) {
      expect(await refusal(update(team.worker, task, "progress", { progress }))).toMatchObject({
        code: "invalid_argument",
        field: "progress",
      });
    }
    const level = await update(team.worker, task, "progress", { progress: 40 });
    expect((await update(team.worker, level, "progress", { note: "Still here" })).progress).toBe(40);
  });

  test("a question carries its choices, and either the requester or its owner answers it", async (team) => {
    let task = await workingTask(team);
    for (const answerer of [team.requester, team.owner]) {
      task = await update(team.worker, task, "request_input", { note: "Which?", options: ["One", "Two"] });
      expect(task.question).toEqual({ text: "Which?", options: ["One", "Two"], answer: null });
      task = await answer(answerer, task, "Neither");
      expect(task).toMatchObject({ status: "working", question: { text: "Which?", answer: "Neither" } });
      expect(task.approval).toBeUndefined();
    }
  });

  test("cancelling again is harmless and tells nobody", async (team) => {
    const task = await workingTask(team);
    await cancel(team.requester, task);
    for (const canceller of [team.requester, team.owner]) {
      expect(await cancel(canceller, task)).toMatchObject({ status: "cancel_requested", revision: 3 });
    }
    expect((await notifications(team.worker)).map(({ action }) => action)).toEqual(["create", "cancel"]);
  });

  test("a cancellation is marked unconfirmed only when work may still be running", async (team) => {
    const marks = {
      confirmed: await attempts.cancelled(team, await reach.cancel_requested(team)),
      neverStarted: await cancel(team.requester, await sendTask(team)),
      stoppedWaiting: await attempts.stop_waiting(team, await reach.cancel_requested(team)),
      interrupted: await cancel(team.owner, await reach.interrupted(team)),
    };
    expect(Object.keys(marks).filter((name) => marks[name].unconfirmed)).toEqual([
      "stoppedWaiting",
      "interrupted",
    ]);
  });

  test("completing and cancelling at once leaves one ending, on which every view agrees", async (team) => {
    const { owner, requester, worker } = team;
    const outcomes = await Promise.all(
      Array.from({ length: 200 }, async (_, index) => {
        const task = await workingTask(team);
        const rivals = [attempts.complete, attempts.cancel];
        if (index % 2) rivals.reverse();
        const settled = await Promise.allSettled(rivals.map((call) => call(team, task)));
        const won = settled.flatMap(({ value }) => value ?? []);
        expect(won).toHaveLength(1);
        const last = won[0].status === "completed" ? won[0] : await attempts.cancelled(team, won[0]);
        return [task.task_id, last.status];
      }),
    );
    const expected = outcomes.sort();
    expect(new Set(expected.map(([, status]) => status))).toEqual(new Set(["completed", "cancelled"]));

    const isEnding = ({ status }) => status === "completed" || status === "cancelled";
    const endingsIn = (entries) =>
      entries
        .filter(isEnding)
        .map(({ task_id, status }) => [task_id, status])
        .sort();
    const histories = await Promise.all(expected.map(([task_id]) => worker.getTask({ task_id })));
    expect(endingsIn(histories)).toEqual(expected);
    expect(
      endingsIn(
        histories.flatMap(({ task_id, events }) => events.map(({ status }) => ({ task_id, status }))),
      ),
    ).toEqual(expected);
    expect(endingsIn(await notifications(requester))).toEqual(expected);
    for (const list of [
      requester.listTasks,
      (page) => owner.listAccountTasks({ ...page, mailbox_id: worker.id }),
    ]) {
      const first = await list({});
      expect(endingsIn([...first.tasks, ...(await list({ after: first.next_cursor })).tasks])).toEqual(
        expected,
      );
    }
  });
});
