import { expect, test } from "vitest";
import { DAY, HOUR } from "../../src/contract/limits.ts";
import {
  cancel,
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
import { fromNow, onEachEngine, pairOf } from "./support/shared-server.ts";

/** The parent's worker hands part of it to `helper`. */
function delegate(worker, parent, helper, fields = {}) {
  return sendTask({ requester: worker, worker: helper }, { parent_id: parent.task_id, ...fields });
}

async function delegateAndStart(worker, parent, helper) {
  return update(helper, await delegate(worker, parent, helper), "start");
}

onEachEngine(
  () => {
    test("only a task's worker can give it a subtask, to its own peers, while it is working", async (team) => {
      const { intray, owner, requester, worker } = team;
      const parent = await workingTask(team);
      expect(await refused(delegate(requester, parent, worker))).toBe("forbidden");
      expect(await refused(delegate(worker, parent, await intray.mailbox(owner)))).toBe("peer_not_paired");
      expect(await refused(delegate(worker, await taskAwaitingApproval(team), requester))).toBe(
        "approval_pending",
      );
      for (const idle of [
        await sendTask(team),
        await cancel(requester, await workingTask(team)),
        await complete(worker, await workingTask(team)),
      ]) {
        expect(await refused(delegate(worker, idle, requester))).toBe("invalid_task_transition");
      }
      expect((await delegate(worker, parent, requester)).parent_id).toBe(parent.task_id);
      expect((await reread(team, parent)).revision).toBe(parent.revision);
    });

    test("a subtask's approval goes to its own requester's owner, names who began the tree, and stays its own", async (shared) => {
      const { intray, owner, neighbour } = shared;
      const team = await pairOf(intray, owner, neighbour);
      const helper = await intray.mailbox(neighbour, "helper");
      await intray.pair(team.worker, helper);
      const parent = await workingTask(team);
      const child = await delegateAndStart(team.worker, parent, helper);
      const asked = await update(helper, child, "request_approval", { note: "Publish" });
      expect(asked.begun_by).toEqual({
        mailbox_id: team.requester.id,
        label: "requester",
        task_id: parent.task_id,
      });

      const pending = await update(team.worker, parent, "request_approval", { note: "Publish" });
      expect(await refused(decide(owner, asked, "approved"))).toBe("task_not_found");
      await decide(neighbour, asked, "approved");
      expect((await reread(team, parent)).approval).toEqual(pending.approval);

      const visibleTo = async (reader, { task_id }) =>
        (await reader.listRelatedTasks({ task_id })).tasks.map(({ task_id }) => task_id);
      expect(await visibleTo(owner, parent)).toEqual([parent.task_id]);
      expect(await visibleTo(helper, child)).toEqual([child.task_id]);
      expect(await visibleTo(team.worker, child)).toEqual([parent.task_id, child.task_id]);
    });

    test("a cancellation request passes down to every unfinished subtask, once", async (team) => {
      const { requester, worker } = team;
      const parent = await workingTask(team);
      const running = await delegateAndStart(worker, parent, requester);
      const waiting = await delegate(requester, running, worker);
      const finished = await complete(requester, await delegateAndStart(worker, parent, requester));

      await update(worker, await cancel(requester, parent), "cancelled");
      const now = await Promise.all([running, waiting, finished].map((task) => reread(team, task)));
      expect(now.map(({ status }) => status)).toEqual(["cancel_requested", "cancelled", "completed"]);
      expect(now[0].events.slice(2)).toMatchObject([{ action: "cancel", actor: "server" }]);
      expect((await notifications(requester, running)).map(({ action }) => action)).toEqual([
        "create",
        "cancel",
      ]);
    });

    test("a cancellation reaches work that a finished subtask left running", async (team) => {
      const { requester, worker } = team;
      const parent = await workingTask(team);
      const child = await delegateAndStart(worker, parent, requester);
      const grandchild = await delegateAndStart(requester, child, worker);
      await update(requester, child, "fail");
      await cancel(requester, parent);
      expect((await reread(team, grandchild)).status).toBe("cancel_requested");
    });

    test("deleting a task cancels its subtasks", async (team) => {
      const parent = await workingTask(team);
      const child = await delegate(team.worker, parent, team.requester);
      await team.worker.queueDelete({ taskId: parent.task_id });
      expect((await reread(team, child)).status).toBe("cancelled");
    });

    test("a subtask's deadline is never later than its parent's", async (team) => {
      const { intray, owner, requester, worker } = team;
      const parent = await update(
        worker,
        await sendTask(team, { expires_at: fromNow(intray, HOUR) }),
        "start",
      );
      const child = await delegate(worker, parent, requester);
      const eager = await delegate(worker, parent, requester, { expires_at: fromNow(intray, 2 * DAY) });
      expect([child.expires_at, eager.expires_at]).toEqual([parent.expires_at, parent.expires_at]);

      const later = { expires_at: fromNow(intray, DAY) };
      expect((await refusal(steer(owner, child, "extend", later))).field).toBe("expires_at");
      await steer(owner, parent, "extend", later);
      expect((await steer(owner, child, "extend", later)).expires_at).toBe(later.expires_at);
    });

    test("two agents that keep handing work to each other are stopped at five levels", async (team) => {
      let [holder, other] = [team.worker, team.requester];
      let task = await workingTask(team);
      for (let level = 1; level <= 5; level++) {
        task = await delegateAndStart(holder, task, other);
        [holder, other] = [other, holder];
      }
      expect(await refusal(delegate(holder, task, other))).toMatchObject({
        code: "task_limit",
        field: "parent_id",
      });
      expect((await team.owner.listRelatedTasks({ task_id: task.task_id })).tasks).toHaveLength(6);
    });

    test("a tree holds 100 tasks, however they are spread and whenever they come", async (team) => {
      const { requester, worker } = team;
      const root = await workingTask(team);
      const child = await delegateAndStart(worker, root, requester);
      const settled = await Promise.allSettled(
        Array.from({ length: 104 }, (_, index) =>
          index % 2 ? delegate(worker, root, requester) : delegate(requester, child, worker),
        ),
      );
      expect(settled.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(6).fill("task_limit"));
      const { tasks, truncated } = await team.owner.listRelatedTasks({ task_id: child.task_id });
      expect([tasks.length, truncated]).toEqual([100, false]);
    });
  },
  { permissions: ["task_manage"] },
);
