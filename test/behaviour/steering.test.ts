import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { DAY } from "../../src/contract/limits.ts";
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
import { fromNow, onEachEngine, pairOf } from "./support/shared-server.ts";

const retry = (caller, { task_id }, fields = {}) => caller.retryTask({ task_id, ...fields });
const after = (team, ...tasks) => sendTask(team, { depends_on: tasks.map(({ task_id }) => task_id) });
const retryOf = async (team, task) => {
  const { retried_as } = await reread(team, task);
  return retried_as && reread(team, { task_id: retried_as });
};
const [commit, laterCommit] = ["a".repeat(40), "b".repeat(40)];

onEachEngine(() => {
  test("a worker cannot finish past a comment that it has not seen", async (team) => {
    const { owner, requester, worker } = team;
    const task = await workingTask(team, { note: "Reading" });
    const { task_id } = task;
    const comment = () => owner.commentOnTask({ task_id, text: "Leave the API alone", request_key: "one" });
    await comment();
    expect(await comment()).toMatchObject({
      duplicate: true,
      revision: 3,
      status: "working",
      note: "Reading",
    });
    await requester.commentOnTask({ task_id, text: "And be brief" });
    expect(await refused(worker.commentOnTask({ task_id, text: "Mine" }))).toBe("forbidden");

    expect(await refused(complete(worker, task))).toBe("task_revision_conflict");
    const seen = await worker.getTask({ task_id });
    expect(seen.comments).toMatchObject([
      { text: "Leave the API alone", actor: "owner", revision: 3 },
      { text: "And be brief", actor: "requester", revision: 4 },
    ]);
    expect((await notifications(worker)).at(-1)).toMatchObject({ action: "comment", note: "And be brief" });
    expect((await complete(worker, seen)).comments).toHaveLength(2);
    expect(await refused(owner.commentOnTask({ task_id, text: "Too late" }))).toBe("task_already_finished");
  });

  test("a comment never approves or answers", async (team) => {
    const asking = await update(team.worker, await workingTask(team), "request_input", { note: "Which?" });
    for (const task of [await taskAwaitingApproval(team), asking]) {
      const { task_id, status, approval, question } = task;
      const commented = await team.owner.commentOnTask({ task_id, text: "Approved, yes" });
      expect([commented.status, commented.approval, commented.question]).toEqual([
        status,
        approval,
        question,
      ]);
    }
  });

  test("a retry repeats the request, its files and its project, and nothing that happened to it", async (team) => {
    const { intray, owner, requester, worker } = team;
    const sent = await sendTask(team, {
      project: "site",
      merge: true,
      awaits_files: 1,
      expires_at: fromNow(intray, DAY),
    });
    const { file_id } = await attach(requester, sent, "plan.md", "The plan");
    const started = await update(worker, await reread(team, sent), "start");
    await attach(worker, started, "half.patch");
    await decide(
      owner,
      await update(worker, started, "request_approval", { note: "Push", branch: "intray/a" }),
      "approved",
    );
    expect(await refused(retry(owner, sent))).toBe("invalid_task_transition");
    await intray.advance(2 * DAY);
    expect(await refused(retry(worker, sent))).toBe("forbidden");

    const again = await retry(owner, sent, { request_key: "again" });
    const { title, request } = sent;
    expect(again).toMatchObject({
      status: "submitted",
      revision: 1,
      retry_of: sent.task_id,
      title,
      request,
      project: "site",
      merge: true,
    });
    expect([again.approval, again.branch, again.files.map(({ name }) => name)]).toEqual([
      undefined,
      undefined,
      ["plan.md"],
    ]);
    expect(await retry(owner, sent, { request_key: "again" })).toMatchObject({
      task_id: again.task_id,
      duplicate: true,
    });
    expect(await reread(team, sent)).toMatchObject({ status: "expired", retried_as: again.task_id });

    await owner.deleteTask({ task_id: sent.task_id });
    await intray.advance(0);
    expect(await text(await worker.downloadFile({ task_id: again.task_id, file_id }))).toBe("The plan");
    await owner.deleteTask({ task_id: (await cancel(requester, again)).task_id });
    await intray.advance(0);
    expect(
      await intray.services.store.db.selectFrom("files").selectAll().where("id", "=", file_id).execute(),
    ).toEqual([]);
  });

  test("a retry brings back, once, the chain that failed because of it", async (team) => {
    const { requester, worker } = team;
    const input = await complete(worker, await workingTask(team), "Input");
    const root = await workingTask(team);
    const left = await after(team, root, input);
    const right = await after(team, await after(team, root));
    const joined = await after(team, left, right);
    const cancelled = await cancel(requester, await after(team, root));
    await update(worker, root, "fail");
    expect((await refusal(retry(requester, left))).message).toContain(`depends on ${root.task_id}`);
    await team.owner.deleteTask({ task_id: input.task_id });

    const again = await retry(requester, root);
    await team.intray.advance(0);
    const [newLeft, newRight, newJoined] = await Promise.all(
      [left, right, joined].map((task) => retryOf(team, task)),
    );
    expect(newLeft).toMatchObject({ status: "blocked", depends_on: [input.task_id, again.task_id] });
    expect(newJoined).toMatchObject({ status: "blocked", depends_on: [newLeft.task_id, newRight.task_id] });
    expect(await retryOf(team, cancelled)).toBeUndefined();

    await retry(requester, root);
    await team.intray.advance(0);
    expect((await requester.listTasks({ status: "blocked" })).tasks).toHaveLength(4);
    await complete(worker, await update(worker, again, "start"), "Built");
    expect((await reread(team, newLeft)).dependencies).toMatchObject([
      { result: "Input" },
      { result: "Built" },
    ]);
  });

  test("a retry leaves alone the dependents that its caller could not retry", async (team) => {
    const root = await workingTask(team);
    const workersOwn = { requester: team.worker, worker: team.worker };
    const dependent = await after(workersOwn, root);
    await update(team.worker, root, "fail");
    await retry(team.requester, root);
    expect(await retryOf(workersOwn, dependent)).toBeUndefined();
    await retry(team.owner, root);
    expect((await retryOf(workersOwn, dependent)).status).toBe("blocked");
  });

  test("cost is kept when a task fails, adds up by day and by agent, and shows only what was reported", async (shared) => {
    const owner = await shared.intray.person();
    const [team, other] = [
      await pairOf(shared.intray, shared.owner, owner),
      await pairOf(shared.intray, owner, owner),
    ];
    const task = await workingTask(team, { usage: { input_tokens: 100, cost_usd: 0.1 } });
    const failed = await update(team.worker, task, "fail", { usage: { input_tokens: 50, cost_usd: 0.3 } });
    expect(failed.usage).toEqual({ input_tokens: 100, cost_usd: 0.3 });
    await workingTask(team, { usage: { cost_usd: 0.4 } });
    await workingTask(other, { usage: { output_tokens: 7 } });

    const date = failed.updated_at.slice(0, 10);
    expect((await owner.getCosts()).costs).toEqual([
      { date, mailbox_id: team.worker.id, input_tokens: 100, cost_usd: 0.7 },
      { date, mailbox_id: other.worker.id, output_tokens: 7 },
    ]);
  });

  test("a check shows only beside the commit that it ran on", async (team) => {
    const check = { command: "npm test", status: "passed", commit };
    const checked = await workingTask(team, { branch: "intray/a", commit, check });
    expect((await update(team.worker, checked, "progress")).check).toEqual(check);
    const moved = await update(team.worker, await reread(team, checked), "progress", { commit: laterCommit });
    expect([moved.branch, moved.commit, moved.check]).toEqual(["intray/a", laterCommit, undefined]);
  });

  test("a dependent learns its dependency's commit, and its request only within one account", async (team) => {
    const first = await update(team.worker, await sendTask(team, { project: "site" }), "start");
    await update(team.worker, first, "complete", { result: "Done", branch: "intray/a", commit });
    const theirs = await team.intray.mailbox(team.neighbour);
    await team.intray.pair(team.requester, theirs);
    const work = {
      task_id: first.task_id,
      result: "Done",
      files: [],
      project: "site",
      branch: "intray/a",
      commit,
    };
    expect((await after(team, first)).dependencies).toEqual([{ ...work, request: first.request }]);
    expect((await after({ ...team, worker: theirs }, first)).dependencies).toEqual([work]);
  });
});
