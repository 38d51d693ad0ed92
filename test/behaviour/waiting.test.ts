import { expect, test } from "vitest";
import { followTask } from "../../src/client/index.ts";
import { SECOND } from "../../src/contract/limits.ts";
import { cancel, sendTask, update, workingTask } from "../support/tasks.ts";
import { fromNow, onEachEngine, waiters } from "./support/shared-server.ts";

function waitFor(mailbox, { task_id, revision }, wait_seconds = 50) {
  return mailbox.getTask({ task_id, after_revision: revision, wait_seconds });
}

onEachEngine(() => {
  test("everyone who waits on a task wakes when it changes", async (team) => {
    const task = await sendTask(team);
    const waits = [team.requester, team.worker, team.owner].map((reader) => waitFor(reader, task));
    await waiters(team.intray, 3);
    await update(team.worker, task, "start");
    expect((await Promise.all(waits)).map(({ status }) => status)).toEqual(["working", "working", "working"]);
  });

  test("a wait does not begin if there is news already, or can be none", async (team) => {
    const task = await workingTask(team);
    expect((await waitFor(team.requester, { ...task, revision: 1 })).revision).toBe(2);
    const cancelled = await cancel(team.requester, await sendTask(team));
    expect((await waitFor(team.requester, cancelled)).status).toBe("cancelled");
  });

  test("a renewal is no news", async (team) => {
    const task = await workingTask(team, { lease_seconds: 600 });
    const wait = waitFor(team.requester, task);
    await waiters(team.intray, 1);
    await team.worker.renewLease({ task_id: task.task_id });
    await update(team.worker, task, "progress");
    expect((await wait).revision).toBe(3);
  });

  test("waits end after 50 seconds at most, with things as they are", async (team) => {
    const task = await sendTask(team);
    const waits = [waitFor(team.requester, task, 3600), team.requester.readMessages({ wait_seconds: 3600 })];
    await waiters(team.intray, 2);
    await team.intray.advance(50 * SECOND);
    expect(await Promise.all(waits)).toMatchObject([{ revision: 1 }, { messages: [], next_sequence: 0 }]);
  });

  test("a wait wakes when the deadline passes", async (team) => {
    const wait = waitFor(
      team.requester,
      await sendTask(team, { expires_at: fromNow(team.intray, 20 * SECOND) }),
    );
    await waiters(team.intray, 1);
    await team.intray.advance(20 * SECOND);
    expect((await wait).status).toBe("expired");
  });

  test("a reader wakes for a notification", async (team) => {
    const read = team.worker.readMessages({ wait_seconds: 50 });
    await waiters(team.intray, 1);
    const { task_id } = await sendTask(team);
    expect((await read).messages).toMatchObject([{ task_id }]);
  });

  test("the owner's pages hear of a change", async (team) => {
    const { changes } = await team.owner.waitForChanges();
    const wait = team.owner.waitForChanges({ after: changes, wait_seconds: 50 });
    await sendTask(team);
    expect((await wait).changes).toBeGreaterThan(changes);
  });

  test("shutting down answers those who wait", async (team) => {
    const waits = [
      waitFor(team.worker, await workingTask(team)),
      team.worker.claimTask({ wait_seconds: 50 }),
    ];
    await waiters(team.intray, 2);
    await team.intray.restart();
    expect(await Promise.all(waits)).toMatchObject([{ revision: 2 }, { task: null }]);
  });

  test("the client follows a task to its end", async (team) => {
    const { task_id } = await sendTask(team);
    const statuses = [];
    for await (const task of followTask(team.requester, task_id)) {
      statuses.push(task.status);
      if (task.status === "submitted") await update(team.worker, task, "start");
      if (task.status === "working") await update(team.worker, task, "complete", { result: "Done" });
    }
    expect(statuses).toEqual(["submitted", "working", "completed"]);
  });
});
