import { expect, test } from "vitest";
import { HOUR, SECOND } from "../../src/contract/limits.ts";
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
  update,
  workingTask,
} from "../support/tasks.ts";
import { onEachEngine } from "./support/shared-server.ts";

const lease = { lease_seconds: 100 };

/** The task, once that many seconds have passed. */
async function after(seconds, team, task) {
  await team.intray.advance(seconds * SECOND);
  return reread(team, task);
}

onEachEngine(
  () => {
    test("without a lease, silence changes nothing", async (team) => {
      const task = await workingTask(team);
      expect(await after(7200, team, task)).toMatchObject({ status: "working", revision: 2 });
      expect(await refused(team.worker.renewLease({ task_id: task.task_id }))).toBe(
        "invalid_task_transition",
      );
    });

    test("each write and each renewal extends a lease, and a renewal uses no revision", async (team) => {
      const task = await workingTask(team, lease);
      await update(team.worker, await after(60, team, task), "progress");
      await after(60, team, task);
      await team.worker.renewLease({ task_id: task.task_id, attempt: 1 });
      expect(await after(60, team, task)).toMatchObject({ status: "working", revision: 3 });
      expect(await notifications(team.requester)).toHaveLength(2);
      expect(await after(40, team, task)).toMatchObject({ status: "interrupted", revision: 4 });
    });

    test("a silent worker shows as interrupted, runs again only by decision, and is then shut out", async (team) => {
      const { owner, worker } = team;
      await sendTask(team);
      const claim = { ...lease, request_key: "first" };
      const { task } = await worker.claimTask(claim);
      await update(worker, task, "progress", { progress: 80 });
      const interrupted = await after(3600, team, task);
      expect(interrupted).toMatchObject({ status: "interrupted", state: "working", attempt: 1 });
      expect(await worker.claimTask()).toEqual({ task: null });

      const waiting = await steer(owner, interrupted, "run_again");
      expect(waiting).toMatchObject({ status: "submitted", attempt: 2, progress: 0 });
      expect(await refused(update(worker, waiting, "fail"))).toBe("stale_attempt");
      const second = (await worker.claimTask(lease)).task;
      for (const late of [
        () => update(worker, second, "complete", { result: "Old" }),
        () => update(worker, second, "progress", { attempt: 1 }),
        () => update(worker, task, "cancelled"),
        () => worker.renewLease({ task_id: task.task_id, attempt: 1 }),
        () => worker.claimTask(claim),
        () => worker.queueUpdate({ taskId: task.task_id, state: "completed" }),
      ]) {
        expect(await refused(late())).toBe("stale_attempt");
      }
      expect((await update(worker, second, "complete", { result: "New", attempt: 2 })).result).toBe("New");
    });

    test("an earlier attempt's replayed write is still a duplicate", async (team) => {
      const started = await update(team.worker, await sendTask(team, { max_attempts: 2 }), "start", lease);
      const report = () => update(team.worker, started, "progress", { request_key: "half" });
      await after(100, team, await report());
      expect(await report()).toMatchObject({ duplicate: true, applied_revision: 3, attempt: 2 });
    });

    test("a write that names an earlier attempt is refused even without a lease", async (team) => {
      const { task_id } = await workingTask(team);
      await team.worker.queueUpdate({ taskId: task_id, state: "submitted" });
      const { task } = await team.worker.claimTask();
      expect(await refused(update(team.worker, task, "fail", { attempt: 1 }))).toBe("stale_attempt");
      expect((await update(team.worker, task, "fail")).status).toBe("failed");
    });

    test("a renewal ends an interruption, and uses a revision for that", async (team) => {
      const { task_id } = await after(100, team, await workingTask(team, lease));
      expect(await team.worker.renewLease({ task_id })).toMatchObject({
        status: "working",
        revision: 4,
        attempt: 1,
      });
      expect((await after(100, team, { task_id })).status).toBe("interrupted");
    });

    test("with max_attempts, a lapse starts the next attempt until they are used up", async (team) => {
      const task = await sendTask(team, { max_attempts: 3 });
      const afterEachLapse = [];
      while ((await team.worker.claimTask(lease)).task) {
        const { status, attempt } = await after(100, team, task);
        afterEachLapse.push([status, attempt]);
      }
      expect(afterEachLapse).toEqual([
        ["submitted", 2],
        ["submitted", 3],
        ["interrupted", 3],
      ]);
    });

    test("a lease's clock stops while the task waits for a decision or an answer", async (team) => {
      const responses = {
        request_approval: (task) => decide(team.owner, task, "approved"),
        request_input: (task) => answer(team.requester, task),
      };
      for (const [action, respond] of Object.entries(responses)) {
        const asked = await update(team.worker, await workingTask(team, lease), action, { note: "May I?" });
        expect((await after(3600, team, asked)).revision).toBe(asked.revision);
        await respond(asked);
        expect((await after(60, team, asked)).status).toBe("working");
        expect((await after(40, team, asked)).status).toBe("interrupted");
      }
    });

    test("a lease's clock stops while no server runs, or the machine sleeps", async (team) => {
      const { intray } = team;
      const task = await workingTask(team, lease);
      await after(30, team, task);
      await intray.stop();
      await intray.advance(HOUR);
      await intray.restart();
      expect((await after(30, team, task)).status).toBe("working");
      await intray.clock.suspend(HOUR);
      expect((await after(10, team, task)).status).toBe("working");
      expect((await after(45, team, task)).status).toBe("interrupted");
    });

    test("a task whose cancellation was requested never runs again, whatever dies", async (team) => {
      const { intray, requester, worker } = team;
      await sendTask(team, { max_attempts: 3 });
      const asked = await cancel(requester, (await worker.claimTask(lease)).task);
      await intray.restart();
      expect(await refused(update(worker, asked, "progress"))).toBe("invalid_task_transition");

      const ended = await after(110, team, asked);
      expect(ended).toMatchObject({ status: "cancelled", unconfirmed: true, attempt: 1 });
      expect(await worker.claimTask()).toEqual({ task: null });
      expect(await refused(update(worker, ended, "progress"))).toBe("task_already_finished");
    });

    test("a cancellation that withdraws an approval starts the lease's clock again", async (team) => {
      const asked = await update(team.worker, await workingTask(team, lease), "request_approval", {
        note: "Go",
      });
      await cancel(team.requester, asked);
      expect(await after(100, team, asked)).toMatchObject({ status: "cancelled", unconfirmed: true });
    });

    test("only the owner's Run again sends a leased task back", async (team) => {
      const { task_id: taskId } = await after(100, team, await workingTask(team, lease));
      for (const mailbox of [team.worker, team.requester]) {
        const back = { taskId, state: "submitted", targetAgentProfileId: team.worker.id };
        expect(await refusal(mailbox.queueUpdate(back))).toMatchObject({
          code: "invalid_task_transition",
          message: expect.stringContaining("Run again"),
        });
      }
    });
  },
  { permissions: ["task_manage", "task_orchestrate"] },
);
