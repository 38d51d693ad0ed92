import { expect, test } from "vitest";
import { DAY, MINUTE } from "../../src/contract/limits.ts";
import {
  decide,
  notifications,
  refusal,
  refused,
  reread,
  sendTask,
  taskAwaitingApproval,
  workingTask,
} from "../support/tasks.ts";
import { onEachEngine, pairOf } from "./support/shared-server.ts";

const both = ["task_manage", "task_orchestrate"];

/** What each of the five actions is refused with, and what actions_list says of them. */
async function obstacles(mailbox, targetAgentProfileId = undefined) {
  const taskId = "0".repeat(32);
  const calls = {
    create: { name: "One" },
    list: {},
    get: { taskId },
    update: { taskId, name: "Two" },
    delete: { taskId },
  };
  const call = (action, fields) =>
    mailbox.agentProfileTasks({ action, arguments: { ...fields, targetAgentProfileId } });
  const { actions } = await call("actions_list");
  expect(actions.filter(({ available }) => available).map(({ name }) => name)).toEqual(["actions_list"]);
  const said = [];
  for (const [action, fields] of Object.entries(calls)) {
    const { code, message } = await refusal(call(action, fields));
    said.push(`${code}: ${message}`, actions.find(({ name }) => name === action).reason);
  }
  return [...new Set(said)];
}

onEachEngine(
  () => {
    test("actions_list gives every action's schema", async ({ worker }) => {
      const { actions } = await worker.agentProfileTasks({ action: "actions_list" });
      expect(actions.map(({ name, available, reason }) => [name, available, reason])).toEqual(
        ["create", "list", "get", "update", "delete", "actions_list"].map((name) => [name, true, null]),
      );
      expect(actions[0].inputSchema).toMatchObject({ type: "object", required: ["name"] });
    });

    test("the actions need the max plan, and say how to get it", async ({ intray, owner }) => {
      const person = await intray.person();
      const mailbox = await intray.mailbox(person, "agent", both);
      expect(await obstacles(mailbox)).toEqual([expect.stringMatching(/^plan_required.*max plan.*operator/)]);
      await owner.setPlan({ account_id: person.id, plan: "max" });
      expect((await mailbox.queueList()).tasks).toEqual([]);
    });

    test("each permission is off until the owner grants it, and a change tells at once", async (team) => {
      const { intray, owner, worker } = team;
      const mailbox = await intray.mailbox(owner);
      const grant = (permissions) => owner.updateMailbox({ mailbox_id: mailbox.id, permissions });
      const lacks = (permission) => [expect.stringMatching(`^permission_required.*${permission}.*owner`)];
      expect(await obstacles(mailbox)).toEqual(lacks("task_manage"));
      await grant(["task_orchestrate"]);
      expect(await obstacles(mailbox, worker.id)).toEqual(lacks("task_manage"));
      await grant(["task_manage"]);
      expect((await mailbox.queueList({ targetAgentProfileId: mailbox.id })).tasks).toEqual([]);
      expect(await obstacles(mailbox, worker.id)).toEqual(lacks("task_orchestrate"));
    });

    test("another account's queue looks like one that does not exist, even if it is a peer's", async (team) => {
      const { requester, worker } = await pairOf(team.intray, team.owner, team.neighbour, both);
      const unknown = await obstacles(requester, "0".repeat(32));
      expect(unknown).toEqual([expect.stringMatching(/^not_found/)]);
      expect(await obstacles(requester, worker.id)).toEqual(unknown);
    });

    test("an orchestrator needs no pairing, and the task records who allocated it", async ({
      intray,
      owner,
      worker,
    }) => {
      const lead = await intray.mailbox(owner, "lead", both);
      const target = { targetAgentProfileId: worker.id };
      const { taskId } = await lead.queueCreate({ name: "Draft", ...target });
      expect(await worker.queueGet({ taskId })).toMatchObject({
        agentProfileId: worker.id,
        allocatedByAgentProfileId: lead.id,
        history: [{ actorProfileId: lead.id }],
      });
      expect(await notifications(worker)).toMatchObject([{ task_id: taskId, action: "create" }]);
      expect((await lead.queueList(target)).tasks).toMatchObject([{ taskId }]);
      expect((await lead.queueList()).tasks).toEqual([]);
      expect(await refused(lead.queueGet({ taskId }))).toBe("task_not_found");
    });

    test("an edit or an outcome by a third mailbox is labelled, and both sides are told", async (team) => {
      const { intray, owner, requester, worker } = team;
      const lead = await intray.mailbox(owner, "lead", both);
      const task = await sendTask(team);
      const onQueue = { taskId: task.task_id, targetAgentProfileId: worker.id };
      await lead.queueUpdate({ ...onQueue, name: "Review all of it" });
      await lead.queueUpdate({ ...onQueue, state: "completed", result: "Done" });
      expect(await reread(team, task)).toMatchObject({
        edited_by: [lead.id],
        finished_by: lead.id,
        events: [{}, { actor: "orchestrator", earlier: { title: "Review the plan" } }, { actor_id: lead.id }],
      });
      expect(await notifications(requester)).toHaveLength(2);
      expect((await notifications(worker)).map(({ title }) => title)).toEqual([
        "Review the plan",
        "Review all of it",
        "Review all of it",
      ]);
      expect(await refused(lead.getTask({ task_id: task.task_id }))).toBe("task_not_found");
    });

    test("only the requester's account may edit a name or a description", async ({
      intray,
      owner,
      neighbour,
    }) => {
      const team = await pairOf(intray, owner, neighbour, both);
      const lead = await intray.mailbox(neighbour, "lead", both);
      const onQueue = { taskId: (await sendTask(team)).task_id, targetAgentProfileId: team.worker.id };
      for (const editor of [team.worker, lead]) {
        for (const edit of [{ name: "Easier" }, { description: "Easier" }]) {
          expect(await refused(editor.queueUpdate({ ...onQueue, ...edit }))).toBe("forbidden");
        }
      }
    });

    test("deleting an active task cancels it, tells the requester, and takes it off the queue", async (team) => {
      const { requester, worker } = team;
      for (const task of [await sendTask(team), await workingTask(team)]) {
        const taskId = task.task_id;
        expect(await worker.agentProfileTasks({ action: "delete", arguments: { taskId } })).toEqual({
          deleted: true,
        });
        expect((await reread(team, task)).status).toBe("cancelled");
        expect((await notifications(requester, task)).at(-1)).toMatchObject({
          action: "delete",
          status: "cancelled",
        });
        for (const call of [worker.queueGet, worker.queueDelete])
          expect(await refused(call({ taskId }))).toBe("task_not_found");
      }
      expect([(await worker.queueList()).tasks, (await worker.listTasks()).tasks]).toEqual([[], []]);
      expect(await worker.claimTask()).toEqual({ task: null });
    });

    test("a worker whose task is deleted under it is told", async (team) => {
      const task = await workingTask(team);
      await team.requester.queueDelete({ taskId: task.task_id, targetAgentProfileId: team.worker.id });
      expect((await notifications(team.worker)).at(-1)).toMatchObject({
        action: "delete",
        status: "cancelled",
      });
      expect(await refused(reread(team, task))).toBe("task_not_found");
    });

    test("a repeated request shows nothing that its sender can no longer read", async (team) => {
      const { intray, owner, requester, worker } = team;
      const orchestrator = await intray.mailbox(owner, "orchestrator", both);
      const { task_id: taskId } = await sendTask(team);
      const claim = () => worker.claimTask({ request_key: "claim" });
      const attach = () =>
        worker.uploadFile({
          task_id: taskId,
          name: "notes.txt",
          content: "Notes",
          attempt: 1,
          request_key: "file",
        });
      const edit = (sender) =>
        sender.queueUpdate({
          taskId,
          targetAgentProfileId: worker.id,
          metadata: { by: sender.id },
          requestKey: "edit",
        });
      await claim();
      await Promise.all([attach(), edit(orchestrator), edit(worker)]);
      await worker.queueUpdate({ taskId, attempt: 1, state: "completed", result: "Written since" });
      expect(await edit(orchestrator)).toMatchObject({ duplicate: true, result: "Written since" });

      await owner.updateMailbox({ mailbox_id: orchestrator.id, permissions: ["task_manage"] });
      expect(await refused(edit(orchestrator))).toBe("permission_required");

      await requester.queueDelete({ taskId, targetAgentProfileId: worker.id });
      for (const repeat of [claim, attach, () => edit(worker)]) {
        expect(await refused(repeat())).toBe("task_not_found");
      }
    });

    test("a worker's deletion takes nothing from the requester, and keeps its own key", async (team) => {
      const { intray, requester, worker } = team;
      const { taskId } = await requester.queueCreate({ name: "Once", targetAgentProfileId: worker.id });
      await worker.queueUpdate({ taskId, state: "completed", result: "Done" });
      const remove = () => worker.queueDelete({ taskId, requestKey: "remove" });
      await remove();

      await intray.advance(30 * DAY);
      expect(await remove()).toEqual({ deleted: true });
      expect(await requester.getTask({ task_id: taskId })).toMatchObject({ result: "Done", revision: 2 });
      expect((await worker.queueList()).tasks).toEqual([]);
    });

    test("for 7 days after its requester deletes a task, its keys stay used", async ({
      intray,
      requester,
    }) => {
      const create = () => requester.queueCreate({ name: "Once", requestKey: "once" });
      const { taskId } = await create();
      await requester.queueDelete({ taskId });
      await intray.advance(7 * DAY - MINUTE);
      expect(await create()).toMatchObject({ taskId, duplicate: true });
      await intray.advance(MINUTE);
      expect((await create()).duplicate).toBe(false);
    });

    test("no agent can delete away the record of a person's decision", async (team) => {
      const { owner, requester, worker } = team;
      const { task_id } = await decide(owner, await taskAwaitingApproval(team), "declined");
      const onQueue = { taskId: task_id, targetAgentProfileId: worker.id };
      await requester.queueUpdate({ ...onQueue, state: "submitted" });
      await requester.queueDelete(onQueue);
      expect((await owner.getTask({ task_id })).events[3]).toMatchObject({
        action: "decline",
        actor_id: owner.id,
      });
    });
  },
  { permissions: both },
);
