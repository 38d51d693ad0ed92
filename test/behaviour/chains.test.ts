import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { DAY, HOUR } from "../../src/contract/limits.ts";
import {
  attach,
  cancel,
  complete,
  decide,
  notifications,
  refusal,
  refused,
  reread,
  sendTask,
  taskAwaitingApproval,
  update,
  workingTask,
} from "../support/tasks.ts";
import { fromNow, onEachEngine, pairOf, waiters } from "./support/shared-server.ts";

const after = (team, dependencies, fields = {}) =>
  sendTask(team, { depends_on: dependencies.map(({ task_id }) => task_id), ...fields });

/** The same requester, with a worker that belongs to someone else. */
async function withOtherWorker({ intray, neighbour, requester }) {
  const worker = await intray.mailbox(neighbour, "reviewer");
  await intray.pair(requester, worker);
  return { requester, worker };
}

onEachEngine(
  () => {
    test("a task is blocked until all that it depends on complete, and is released once", async (team) => {
      const { intray, worker } = team;
      const [first, second] = [await workingTask(team), await workingTask(team)];
      const task = await after(team, [first, second, first]);
      expect(task).toMatchObject({
        status: "blocked",
        state: "submitted",
        depends_on: [first.task_id, second.task_id],
      });

      await complete(worker, first);
      await intray.restart();
      const blocked = await reread(team, task);
      expect([blocked.status, blocked.revision, blocked.dependencies]).toEqual(["blocked", 1, undefined]);
      expect(await refused(update(worker, task, "start"))).toBe("invalid_task_transition");

      const claim = worker.claimTask({ wait_seconds: 50 });
      await waiters(intray, 1);
      await complete(worker, second);
      expect((await claim).task).toMatchObject({ task_id: task.task_id, attempt: 1 });
      expect((await notifications(worker, task)).map(({ action }) => action)).toEqual(["create", "release"]);
    });

    test("dependencies that complete at once release their dependent once", async (team) => {
      const dependencies = await Promise.all(Array.from({ length: 50 }, () => workingTask(team)));
      expect((await refusal(after(team, [...dependencies, await sendTask(team)]))).field).toBe("depends_on");
      const [task] = await Promise.all([
        after(team, dependencies),
        ...dependencies.map((one) => complete(team.worker, one)),
      ]);
      const { status, events, dependencies: inputs } = await reread(team, task);
      expect([status, inputs.length]).toEqual(["submitted", 50]);
      expect(events.filter(({ action }) => action === "release")).toHaveLength(
        task.status === "blocked" ? 1 : 0,
      );
    });

    test("a blocked task can be ended, but a queue cannot move it on", async (team) => {
      const { requester, worker } = team;
      const dependency = await workingTask(team);
      const { task_id: taskId } = await after(team, [dependency]);
      for (const state of ["submitted", "working", "input-required", "auth-required", "completed"]) {
        expect(await refused(worker.queueUpdate({ taskId, state }))).toBe("invalid_task_transition");
      }
      const ended = [await cancel(requester, await after(team, [dependency]))];
      for (const state of ["failed", "canceled", "rejected"]) {
        const task = await after(team, [dependency]);
        await worker.queueUpdate({ taskId: task.task_id, state });
        ended.push(task);
      }
      await complete(worker, dependency);
      const now = await Promise.all(ended.map((task) => reread(team, task)));
      expect(now.map(({ status, revision }) => `${status} ${revision}`)).toEqual([
        "cancelled 2",
        "failed 2",
        "cancelled 2",
        "rejected 2",
      ]);
    });

    test("its worker gets the results and files of its dependencies, and nothing else of them", async (team) => {
      const reviewers = await withOtherWorker(team);
      const build = await update(
        team.worker,
        await sendTask(team, { title: "Secret", request: "Secret" }),
        "start",
      );
      const { revision, duplicate, ...file } = await attach(team.worker, build, "build.log", "All green");
      const review = await after(reviewers, [build]);
      const download = (task_id) => reviewers.worker.downloadFile({ task_id, file_id: file.file_id });
      expect(await refused(download(review.task_id))).toBe("not_found");

      await update(team.worker, build, "complete", { result: "Built", note: "Secret" });
      const { task } = await reviewers.worker.claimTask();
      expect(task.dependencies).toEqual([{ task_id: build.task_id, result: "Built", files: [file] }]);
      expect(await text(await download(review.task_id))).toBe("All green");

      const related = await reviewers.worker.listRelatedTasks({ task_id: review.task_id });
      expect(JSON.stringify([task, related, await notifications(reviewers.worker)])).not.toContain("Secret");
      expect(await refused(reviewers.worker.getTask({ task_id: build.task_id }))).toBe("task_not_found");
      expect(await refused(download(build.task_id))).toBe("task_not_found");
    });

    test("a task may name only tasks that its creator can read", async (team) => {
      const foreign = await complete(
        team.worker,
        await workingTask({ requester: team.worker, worker: team.worker }),
      );
      for (const [field, naming] of [
        ["depends_on", (id) => [id]],
        ["parent_id", (id) => id],
        ["follow_up_to", (id) => id],
      ]) {
        for (const id of [foreign.task_id, "0".repeat(32)]) {
          expect(await refusal(sendTask(team, { [field]: naming(id) }))).toMatchObject({
            code: "task_not_found",
            field,
          });
        }
      }
      expect((await team.requester.listTasks()).tasks).toEqual([]);
    });

    test("if a dependency ends any other way, the whole chain after it fails and says which", async (team) => {
      const { intray, owner, requester, worker } = team;
      const ways = {
        failed: [workingTask, (task) => update(worker, task, "fail")],
        rejected: [sendTask, (task) => update(worker, task, "reject")],
        cancelled: [sendTask, (task) => cancel(requester, task)],
        deleted: [workingTask, (task) => worker.queueDelete({ taskId: task.task_id })],
        declined: [
          taskAwaitingApproval,
          async (task) => complete(worker, await decide(owner, task, "declined")),
        ],
        expired: [
          (team) => sendTask(team, { expires_at: fromNow(intray, HOUR) }),
          () => intray.advance(HOUR),
        ],
      };
      for (const [way, [begin, end]] of Object.entries(ways)) {
        const first = await begin(team);
        const second = await after(team, [first]);
        const third = await after(team, [second]);
        await end(first);
        const late = await after(team, [first]);
        for (const [task, cause] of [
          [second, first],
          [third, second],
          [late, first],
        ]) {
          expect(await reread(team, task), way).toMatchObject({
            status: "failed",
            revision: 2,
            error: { code: "dependency_failed", message: expect.stringContaining(cause.task_id) },
          });
        }
      }
    });

    test("a decline that was followed by an approval does not fail the chain", async (team) => {
      const { owner, worker } = team;
      const declined = await decide(owner, await taskAwaitingApproval(team), "declined");
      const dependent = await after(team, [declined]);
      const again = await update(worker, declined, "request_approval", { note: "Something smaller" });
      await complete(worker, await decide(owner, again, "approved"));
      const released = await reread(team, dependent);
      expect([released.status, released.approval]).toEqual(["submitted", undefined]);
    });

    test("a decline in an earlier attempt does not count against a clean one", async (team) => {
      const { intray, owner, worker } = team;
      const first = await update(worker, await sendTask(team, { max_attempts: 2 }), "start", {
        lease_seconds: 5,
      });
      const dependent = await after(team, [first]);
      await decide(owner, await update(worker, first, "request_approval", { note: "Deploy" }), "declined");
      await intray.advance(10_000);
      await update(worker, (await worker.claimTask()).task, "complete", { result: "Done", attempt: 2 });
      expect((await reread(team, dependent)).status).toBe("submitted");
    });

    test("dependents keep their inputs after a dependency is deleted and erased", async (shared) => {
      const { intray } = shared;
      const owner = await intray.person({ plan: "standard" });
      const team = await pairOf(intray, owner, shared.neighbour, ["task_manage"]);
      const build = await update(
        team.worker,
        await sendTask(team, { expires_at: fromNow(intray, HOUR) }),
        "start",
      );
      const { file_id } = await attach(team.worker, build, "build.log", "All green");
      const { task_id } = await after(team, [await complete(team.worker, build, "Built")], {
        expires_at: fromNow(intray, 7 * DAY),
      });
      await team.worker.queueDelete({ taskId: build.task_id });
      await intray.advance(8 * DAY);
      await intray.restart();
      expect(await refused(reread(team, build))).toBe("task_not_found");
      expect((await reread(team, { task_id })).dependencies).toMatchObject([
        { result: "Built", files: [{ file_id }] },
      ]);
      expect(await text(await team.worker.downloadFile({ task_id, file_id }))).toBe("All green");

      await intray.advance(7 * DAY);
      expect((await owner.getAccount()).usage).toEqual({ tasks: 0, bytes: 0, file_bytes: 0 });
      for (const table of ["contents", "files", "links"]) {
        const rows = intray.services.store.db.selectFrom(table).select("task_id");
        expect(await rows.where("task_id", "in", [build.task_id, task_id]).execute(), table).toEqual([]);
      }
    });

    test("a follow-up continues the context of a finished task, with no approval of its own", async (team) => {
      const first = await decide(team.owner, await taskAwaitingApproval(team), "approved");
      const followUp = ({ task_id }) => sendTask(team, { follow_up_to: task_id });
      expect(await refusal(followUp(first))).toMatchObject({
        code: "invalid_task_transition",
        field: "follow_up_to",
      });

      const second = await followUp(await complete(team.worker, first));
      expect(second).toMatchObject({
        status: "submitted",
        follow_up_to: first.task_id,
        context_id: first.task_id,
      });
      expect(second.approval).toBeUndefined();
      const third = await followUp(await update(team.worker, second, "reject"));
      expect(third).toMatchObject({ follow_up_to: second.task_id, context_id: first.task_id });

      const { tasks } = await team.owner.listRelatedTasks({ task_id: second.task_id });
      expect(tasks.map(({ status }) => status)).toEqual(["completed", "rejected", "submitted"]);
    });
  },
  { permissions: ["task_manage"] },
);
