import { expect, test } from "vitest";
import { DAY, SECOND } from "../../src/contract/limits.ts";
import {
  cancel,
  decide,
  refusal,
  refused,
  reread,
  sendTask,
  taskAwaitingApproval,
  workingTask,
} from "../support/tasks.ts";
import { send } from "./support/http.ts";
import { onEachEngine } from "./support/shared-server.ts";

const active = ["submitted", "working", "input-required", "auth-required"];
const terminal = ["completed", "canceled", "failed", "rejected"];

async function taskIn(state, mailbox) {
  const record = await mailbox.queueCreate({ name: "Draft the notes" });
  return state === "submitted" ? record : mailbox.queueUpdate({ taskId: record.taskId, state });
}

onEachEngine(
  () => {
    test("a task lands on the caller's own queue, submitted, with all that it was given", async ({
      worker,
    }) => {
      const given = {
        name: "Draft the notes",
        description: "For version 2",
        statusMessage: "Queued",
        contextId: "release-2",
        workspaceId: "docs",
        metadata: { labels: ["urgent"], depth: { level: null } },
        ttlMs: 5000,
        pollIntervalMs: 250,
      };
      const { taskId, createdAt } = await worker.agentProfileTasks({ action: "create", arguments: given });
      expect(await worker.agentProfileTasks({ action: "get", arguments: { taskId } })).toMatchObject({
        ...given,
        state: "submitted",
        revision: 1,
        agentProfileId: worker.id,
        allocatedByAgentProfileId: null,
        updatedAt: createdAt,
        artifacts: [],
        history: [
          { revision: 1, state: "submitted", message: "Queued", actorProfileId: worker.id, at: createdAt },
        ],
      });
      expect((await worker.queueCreate({ name: "Now", startWorking: true })).state).toBe("working");
    });

    test("it has no deadline and stays, whatever its ttlMs", async ({ intray, worker }) => {
      const waiting = await worker.queueCreate({ name: "Some day", ttlMs: SECOND });
      const done = await taskIn("completed", worker);
      await intray.advance(60 * DAY);
      expect((await worker.queueList()).tasks).toMatchObject([
        { taskId: waiting.taskId, state: "submitted" },
        { taskId: done.taskId, state: "completed" },
      ]);
      expect((await worker.getTask({ task_id: waiting.taskId })).expires_at).toBeNull();
    });

    test.for(active)("a task that is %s may move to any state", async (from, { worker }) => {
      for (const state of [...active, ...terminal]) {
        const { taskId, revision } = await taskIn(from, worker);
        const moved = await worker.queueUpdate({ taskId, state, message: "Moved" });
        expect(moved).toMatchObject({ state, statusMessage: "Moved", revision: revision + 1 });
        expect(moved.history.slice(revision)).toMatchObject([
          { state, message: "Moved", actorProfileId: worker.id },
        ]);
      }
    });

    test.for(terminal)(
      "a task that is %s never changes, and can only be deleted",
      async (state, { worker }) => {
        const { taskId } = await taskIn(state, worker);
        const before = await worker.queueGet({ taskId });
        const edits = [
          { name: "New" },
          { description: "New" },
          { metadata: {} },
          { ttlMs: null },
          { pollIntervalMs: 1 },
        ];
        for (const change of [...edits, ...[...active, ...terminal].map((state) => ({ state }))]) {
          expect(await refused(worker.queueUpdate({ taskId, ...change }))).toBe("task_already_finished");
        }
        expect(await worker.queueGet({ taskId })).toEqual(before);
        expect(await worker.queueDelete({ taskId })).toEqual({ deleted: true });
      },
    );

    test("a list holds summaries in queue order, and filters by each state", async (team) => {
      const { worker } = team;
      const states = [...active, ...terminal];
      const summaries = [];
      for (const state of states) {
        const { taskId, name, updatedAt } = await taskIn(state, worker);
        summaries.push({ taskId, state, name, updatedAt });
      }
      await sendTask({ requester: worker, worker: team.requester });
      expect(await worker.queueList()).toEqual({ tasks: summaries, nextCursor: null });
      expect((await worker.queueList({ order: "desc" })).tasks).toEqual(summaries.toReversed());
      for (const summary of summaries) {
        expect((await worker.queueList({ state: summary.state })).tasks).toEqual([summary]);
      }
    });

    test("a list gives 1,000 tasks a page", async ({ worker }) => {
      const create = async () => {
        for (let count = 0; count < 11; count++) await worker.queueCreate({ name: "One of many" });
      };
      await Promise.all(Array.from({ length: 91 }, create));
      const first = await worker.queueList();
      expect([first.tasks.length, first.nextCursor]).toEqual([1000, first.tasks[999].taskId]);
      expect(await worker.queueList({ cursor: first.nextCursor })).toMatchObject({
        tasks: [{}],
        nextCursor: null,
      });
    });

    test("an update is a transition or an edit, and each payload goes only with its own state", async ({
      worker,
    }) => {
      const { taskId } = await taskIn("working", worker);
      const error = { code: "blocked", message: "No access" };
      const artifacts = [{ name: "Draft", parts: [{ text: "Hello" }] }];
      for (const [field, change] of [
        ["state", {}],
        ["state", { expectedRevision: 2 }],
        ["name", { state: "working", name: "New" }],
        ["ttlMs", { state: "working", ttlMs: null }],
        ["message", { name: "New", message: "Renamed" }],
        ["artifacts", { artifacts }],
        ["result", { result: "Done" }],
        ["result", { state: "failed", result: "Done" }],
        ["result", { state: "working", result: false }],
        ["error", { state: "completed", error }],
        ["error", { state: "rejected", error }],
        ["error.message", { state: "failed", error: { code: "blocked" } }],
      ]) {
        expect(await refusal(worker.queueUpdate({ taskId, ...change }))).toMatchObject({
          code: "invalid_argument",
          field,
        });
      }
      expect(await worker.queueUpdate({ taskId, state: "failed", error })).toMatchObject({
        error,
        revision: 3,
      });
    });

    test("a result is any value, which the mailbox view gives as text", async ({ worker }) => {
      for (const result of [{ postUrl: "https://example.com/a" }, [1, null], 0, false, "Plain", '{"a":1}']) {
        const { taskId } = await taskIn("working", worker);
        expect((await worker.queueUpdate({ taskId, state: "completed", result })).result).toEqual(result);
        expect((await worker.getTask({ task_id: taskId })).result).toBe(
          typeof result === "string" ? result : JSON.stringify(result),
        );
      }
    });

    test("artifacts are appended with each transition, and links obey the same rule in every view", async ({
      worker,
    }) => {
      const { taskId } = await taskIn("working", worker);
      const append = (artifact) => worker.queueUpdate({ taskId, state: "working", artifacts: [artifact] });
      const url = "https://example.com/notes";
      await append({ name: "Draft", parts: [{ kind: "text", text: "Hello" }] });
      expect((await append({ name: "Notes", parts: [{ url }] })).artifacts).toMatchObject([
        { name: "Draft", parts: [{ text: "Hello" }] },
        { name: "Notes", parts: [{ url }] },
      ]);
      expect((await worker.getTask({ task_id: taskId })).artifacts).toEqual([
        { label: "Draft", parts: [{ text: "Hello" }] },
        { label: "Notes", url },
      ]);
      const bad = "http://example.com/notes";
      for (const artifact of [
        { url: bad },
        { parts: [{ url: bad }] },
        { parts: [{ kind: "file", file: { uri: bad } }] },
      ]) {
        expect(await refused(append(artifact))).toBe("invalid_argument");
      }
    });

    test("an edit changes only what it names, and history keeps the earlier text", async ({ worker }) => {
      const { taskId } = await worker.queueCreate({
        name: "Old",
        description: "Old text",
        ttlMs: 5,
        metadata: { a: 1 },
      });
      await worker.queueUpdate({ taskId, name: "New", description: "New text" });
      const edited = await worker.queueUpdate({ taskId, ttlMs: null, pollIntervalMs: 0 });
      expect(edited).toMatchObject({
        name: "New",
        description: "New text",
        metadata: { a: 1 },
        ttlMs: null,
        pollIntervalMs: 0,
        state: "submitted",
        revision: 3,
      });
      expect(edited.history[1].earlier).toEqual({ name: "Old", description: "Old text" });
      expect(await worker.getTask({ task_id: taskId })).toMatchObject({ title: "New", request: "New text" });
    });

    test("editing a description keeps the input that is not text", async ({ intray, requester, worker }) => {
      const parts = [{ text: "Old text" }, { data: { region: "eu" } }];
      const message = { messageId: "one", role: "ROLE_USER", parts };
      const { body } = await send(intray, `POST /a2a/${worker.id}/`, {
        token: requester.token,
        headers: { "a2a-version": "1.0" },
        body: {
          jsonrpc: "2.0",
          id: 1,
          method: "SendMessage",
          params: { message, configuration: { returnImmediately: true } },
        },
      });
      await worker.queueUpdate({ taskId: body.result.task.id, description: "New text" });
      expect(await worker.getTask({ task_id: body.result.task.id })).toMatchObject({
        request: "New text",
        parts: [parts[1]],
      });
    });

    test("expectedRevision refuses an update once the task has moved on", async ({ worker }) => {
      const { taskId } = await taskIn("working", worker);
      for (const change of [{ state: "completed" }, { name: "New" }]) {
        expect(await refusal(worker.queueUpdate({ taskId, expectedRevision: 1, ...change }))).toMatchObject({
          code: "task_revision_conflict",
          current_revision: 2,
        });
      }
      expect((await worker.queueUpdate({ taskId, expectedRevision: 2, name: "New" })).revision).toBe(3);
    });

    test("a requestKey makes a write safe to repeat, and without one each call acts", async ({ worker }) => {
      const create = (fields) =>
        worker.agentProfileTasks({ action: "create", arguments: { name: "Once", ...fields } });
      const { taskId } = await create({ requestKey: "once" });
      expect(await worker.queueCreate({ name: "Once", requestKey: "once" })).toMatchObject({
        taskId,
        duplicate: true,
      });
      expect(await refused(create({ requestKey: "once", name: "Twice" }))).toBe("idempotency_conflict");
      expect((await create()).taskId).not.toBe((await create()).taskId);
    });

    test("a task sent to a mailbox is on its queue, and a task put on its queue can be claimed", async (team) => {
      const { worker } = team;
      const { task_id: taskId } = await workingTask(team);
      expect(await worker.queueUpdate({ taskId, state: "auth-required", message: "Sign in" })).toMatchObject({
        name: "Review the plan",
        description: "Say what is missing.",
        allocatedByAgentProfileId: team.requester.id,
      });
      const waiting = await reread(team, { task_id: taskId });
      expect([waiting.status, waiting.state, waiting.approval]).toEqual([
        "awaiting_input",
        "auth-required",
        undefined,
      ]);

      const queued = await worker.queueCreate({ name: "Mine" });
      expect((await worker.claimTask()).task).toMatchObject({ task_id: queued.taskId, title: "Mine" });
    });

    test("a pending approval allows only failed, canceled and rejected", async (team) => {
      const { worker } = team;
      const task = await taskAwaitingApproval(team);
      const taskId = task.task_id;
      for (const state of [...active, "completed"]) {
        expect(await refused(worker.queueUpdate({ taskId, state }))).toBe("approval_pending");
      }
      expect(await worker.queueGet({ taskId })).toMatchObject({
        state: "auth-required",
        approval: task.approval,
      });
      expect((await worker.queueList({ state: "auth-required" })).tasks).toMatchObject([{ taskId }]);
      await decide(team.owner, task, "approved");
      expect((await worker.queueGet({ taskId })).history.at(-1)).toMatchObject({
        actorProfileId: null,
        actor: "owner",
      });

      for (const state of ["failed", "canceled", "rejected"]) {
        const { task_id } = await taskAwaitingApproval(team);
        expect((await worker.queueUpdate({ taskId: task_id, state })).approval.status).toBe("withdrawn");
      }
    });

    test("a cancellation request allows only a final state", async (team) => {
      const request = async () => (await cancel(team.requester, await workingTask(team))).task_id;
      const taskId = await request();
      for (const state of active) {
        expect(await refused(team.worker.queueUpdate({ taskId, state }))).toBe("invalid_task_transition");
      }
      for (const state of terminal) {
        expect((await team.worker.queueUpdate({ taskId: await request(), state })).state).toBe(state);
      }
    });

    test("going back to submitted starts a new attempt", async (team) => {
      const { task_id } = await workingTask(team, { progress: 70 });
      await team.worker.queueUpdate({ taskId: task_id, state: "submitted" });
      expect((await team.worker.claimTask()).task).toMatchObject({ task_id, attempt: 2, progress: 0 });
    });
  },
  { permissions: ["task_manage"] },
);
