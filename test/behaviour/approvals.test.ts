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
  steer,
  taskAwaitingApproval,
  update,
  workingTask,
} from "../support/tasks.ts";
import { browserOf, send } from "./support/http.ts";
import { fromNow, onEachEngine, pairOf } from "./support/shared-server.ts";

const decisionsIn = (entries) => entries.filter(({ action }) => action === "approve" || action === "decline");

onEachEngine(
  () => {
    test("the worker reads the exact decision, and may propose again after a decline", async (team) => {
      const first = await taskAwaitingApproval(team, "Deploy to production");
      expect(first.approval).toEqual({
        id: expect.stringMatching(/^[0-9a-f]{32}$/),
        summary: "Deploy to production",
        status: "pending",
        note: null,
        decided_at: null,
      });
      const declined = await decide(team.owner, first, "declined", "Use staging");
      expect((await team.worker.getTask({ task_id: first.task_id })).approval).toEqual({
        ...first.approval,
        status: "declined",
        note: "Use staging",
        decided_at: declined.updated_at,
      });

      const second = await update(team.worker, declined, "request_approval", { note: "Deploy to staging" });
      const { events, approval } = await reread(team, await decide(team.owner, second, "approved"));
      expect(approval).toMatchObject({ summary: "Deploy to staging", status: "approved", note: null });
      expect(events.slice(2).map(({ approval, note }) => [approval.id, approval.status, note])).toEqual([
        [first.approval.id, "pending", "Deploy to production"],
        [first.approval.id, "declined", "Use staging"],
        [second.approval.id, "pending", "Deploy to staging"],
        [second.approval.id, "approved", null],
      ]);
    });

    test("only the requester's owner, from the site's own page, can decide", async ({
      intray,
      owner,
      neighbour,
    }) => {
      const team = await pairOf(intray, owner, neighbour, ["task_manage", "task_orchestrate"]);
      const task = await taskAwaitingApproval(team);
      const { cookie, origin } = await browserOf(intray, owner);
      const approve = (options) =>
        send(intray, `POST /v1/tasks/${task.task_id}/decision`, {
          ...options,
          body: { approval_id: task.approval.id, decision: "approved" },
        });
      const callers = {
        "nobody, on loopback": [401, { headers: { origin, "x-forwarded-for": "127.0.0.1" } }],
        "a malformed token": [401, { headers: { origin, authorization: "Bearer" } }],
        "a malformed cookie": [401, { headers: { origin, cookie: `${cookie.split("=")[0]}=%zz.` } }],
        "the cookie, sent as a token": [401, { token: cookie.split(/[=;]/)[1], headers: { origin } }],
        "the worker": [403, { token: team.worker.token, headers: { origin } }],
        "the requester": [403, { token: team.requester.token, headers: { origin } }],
        "a token with the cookie": [403, { token: team.requester.token, headers: { origin, cookie } }],
        "the worker's owner": [403, { headers: await browserOf(intray, neighbour) }],
        "another person": [404, { headers: await browserOf(intray, await intray.person()) }],
        "another site": [403, { headers: { cookie, origin: "https://example.com" } }],
        "another port": [403, { headers: { cookie, origin: "http://127.0.0.1:1" } }],
        "a sandboxed frame": [403, { headers: { cookie, origin: "null" } }],
        "no origin": [403, { headers: { cookie } }],
      };
      for (const [who, [status, options]] of Object.entries(callers)) {
        expect((await approve(options)).status, who).toBe(status);
      }
      expect(await reread(team, task)).toMatchObject({ revision: 3, approval: { status: "pending" } });
      expect((await approve({ headers: { cookie, origin } })).body.approval.status).toBe("approved");
    });

    test("a decision on a proposal that has been replaced is refused", async (team) => {
      const staging = await taskAwaitingApproval(team, "Deploy to staging");
      const approved = await decide(team.owner, staging, "approved");
      await update(team.worker, approved, "request_approval", { note: "Deploy to production" });
      expect(await refused(decide(team.owner, staging, "approved"))).toBe("task_revision_conflict");
      expect((await reread(team, staging)).approval).toMatchObject({
        summary: "Deploy to production",
        status: "pending",
      });
    });

    test("a proposal of one task does not decide another", async (team) => {
      const [one, other] = [await taskAwaitingApproval(team), await taskAwaitingApproval(team)];
      expect(await refused(decide(team.owner, { ...one, approval: other.approval }, "approved"))).toBe(
        "task_revision_conflict",
      );
    });

    test("approving twice is one decision, and a second note is refused rather than dropped", async (team) => {
      const task = await taskAwaitingApproval(team);
      await update(team.worker, await decide(team.owner, task, "approved", "First"), "complete", {
        result: "Done",
      });
      expect(await refused(decide(team.owner, task, "approved", "Second"))).toBe("invalid_task_transition");
      expect(await decide(team.owner, task, "approved", "First")).toMatchObject({
        duplicate: true,
        applied_revision: 4,
        approval: { status: "approved", note: "First" },
      });
      expect(decisionsIn(await notifications(team.worker))).toHaveLength(1);
    });

    test("approving and declining at once is one decision, and the loser is told which", async (team) => {
      const task = await taskAwaitingApproval(team);
      const settled = await Promise.allSettled(
        ["approved", "declined"].map((decision) => decide(team.owner, task, decision)),
      );
      const { approval, events } = await reread(team, task);
      expect(settled.flatMap(({ value }) => value?.approval.status ?? [])).toEqual([approval.status]);
      expect(settled.find(({ reason }) => reason).reason.message).toContain(`already ${approval.status}`);
      expect(decisionsIn(events)).toHaveLength(1);
      expect(decisionsIn(await notifications(team.worker))).toHaveLength(1);
    });

    test("opening a task's links changes nothing", async (team) => {
      const { intray, owner } = team;
      const before = await reread(team, await taskAwaitingApproval(team));
      const decision = `/v1/tasks/${before.task_id}/decision?approval_id=${before.approval.id}&decision=approved`;
      for (const path of [new URL(before.url).pathname, `/v1/tasks/${before.task_id}`, decision]) {
        for (const method of ["GET", "HEAD"]) {
          await send(intray, `${method} ${path}`, { headers: await browserOf(intray, owner) });
        }
      }
      expect(await reread(team, before)).toEqual(before);
    });

    test("an answer or a note never passes for an approval", async (team) => {
      expect(await refused(answer(team.requester, await taskAwaitingApproval(team), "approved"))).toBe(
        "invalid_task_transition",
      );
      const note = JSON.stringify({ approval: { status: "approved" } });
      const asked = await update(team.worker, await workingTask(team, { note }), "request_input", { note });
      const { approval, events } = await reread(team, await answer(team.owner, asked, "approved"));
      expect([approval, ...events.map((event) => event.approval)].filter(Boolean)).toEqual([]);
    });

    test("leaving by any way but a decision withdraws the approval", async (team) => {
      const { intray, owner, requester, worker } = team;
      const ways = {
        fail: (task) => update(worker, task, "fail"),
        cancelled: (task) => update(worker, task, "cancelled"),
        cancel: (task) => cancel(requester, task),
        reject: (task) => worker.queueUpdate({ taskId: task.task_id, state: "rejected" }),
        delete: (task) => worker.queueDelete({ taskId: task.task_id }),
        expire: () => intray.advance(DAY),
      };
      for (const [way, leave] of Object.entries(ways)) {
        const task = await taskAwaitingApproval(team, "Deploy", { expires_at: fromNow(intray, DAY) });
        await leave(task);
        await refusal(decide(owner, task, "approved"));
        expect((await reread(team, task)).approval, way).toEqual({ ...task.approval, status: "withdrawn" });
      }
    });

    test("once a cancellation request has withdrawn an approval, the task cannot complete in any view", async (team) => {
      const { requester, worker } = team;
      const task = await cancel(requester, await taskAwaitingApproval(team));
      const completion = { taskId: task.task_id, state: "completed" };
      for (const complete of [
        () => update(worker, task, "complete", { result: "Deployed" }),
        () => worker.queueUpdate(completion),
        () => requester.queueUpdate({ ...completion, targetAgentProfileId: worker.id }),
      ]) {
        expect(await refused(complete())).toBe("invalid_task_transition");
      }
      expect((await update(worker, task, "cancelled")).status).toBe("cancelled");
    });

    test("the title and request are fixed from the first proposal on", async (team) => {
      const task = await taskAwaitingApproval(team);
      const onQueue = { taskId: task.task_id, targetAgentProfileId: team.worker.id };
      const edits = () =>
        Promise.all(
          [{ name: "Other" }, { description: "Other" }].map((edit) =>
            refused(team.requester.queueUpdate({ ...onQueue, ...edit })),
          ),
        );
      expect(await edits()).toEqual(["approval_pending", "approval_pending"]);
      await decide(team.owner, task, "approved");
      await team.requester.queueUpdate({ ...onQueue, state: "submitted" });
      expect(await edits()).toEqual(["invalid_task_transition", "invalid_task_transition"]);
    });

    test("a new attempt starts with no approval, and history keeps the old one", async (team) => {
      const { intray, owner, worker } = team;
      const started = await workingTask(team, { lease_seconds: 60 });
      const asked = await update(worker, started, "request_approval", { note: "Publish" });
      await decide(owner, asked, "approved");
      await intray.advance(60 * SECOND);
      const again = await reread(team, await steer(owner, await reread(team, asked), "run_again"));
      expect(again).toMatchObject({ status: "submitted", attempt: 2 });
      expect(again.approval).toBeUndefined();
      expect(decisionsIn(again.events)).toMatchObject([{ attempt: 1, approval: { id: asked.approval.id } }]);
      expect(await refused(decide(owner, asked, "approved"))).toBe("task_revision_conflict");
    });
  },
  { permissions: ["task_manage", "task_orchestrate"] },
);
