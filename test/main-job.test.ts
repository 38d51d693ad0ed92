import { describe, expect, test } from "vitest";
import { engines, team } from "./support/intray.ts";
import { eras, mcpClient } from "./support/mcp.ts";
import { decide, sendTask, update } from "./support/tasks.ts";

describe.each(engines)("on %s", (engine) => {
  test("an agent hands over a task, a person approves, and the result comes back", async () => {
    const { intray, owner, requester, worker } = await team({ engine });
    const claim = worker.claimTask({ wait_seconds: 30 });
    const sent = await sendTask({ requester, worker });
    const { task } = await claim;
    expect(task).toMatchObject({ task_id: sent.task_id, status: "working", request: "Say what is missing." });

    const asked = await update(worker, task, "request_approval", { note: "Publish the review" });
    const decision = worker.getTask({
      task_id: sent.task_id,
      after_revision: asked.revision,
      wait_seconds: 30,
    });
    await decide(owner, asked, "approved", "Go ahead");
    expect((await decision).approval).toMatchObject({ status: "approved", note: "Go ahead" });
    await update(worker, await decision, "complete", { result: "Nothing is missing." });

    await intray.restart();
    const done = await requester.getTask({ task_id: sent.task_id });
    expect(done).toMatchObject({ status: "completed", result: "Nothing is missing.", revision: 5 });
    expect(done.events.map(({ action }) => action)).toEqual([
      "create",
      "start",
      "request_approval",
      "approve",
      "complete",
    ]);
    const { messages } = await requester.readMessages();
    expect(messages.map(({ text }) => JSON.parse(text).revision)).toEqual([2, 3, 4, 5]);
    expect((await owner.listAccountTasks({ statuses: ["completed"] })).tasks).toHaveLength(1);
  });

  test.each(eras)("the official MCP client does the same with the %s protocol", async (era) => {
    const { intray, owner, ...agents } = await team({ engine });
    const requester = await mcpClient(intray.url, agents.requester, era);
    const worker = await mcpClient(intray.url, agents.worker, era);
    expect(worker.client.getNegotiatedProtocolVersion()).toMatch(era);

    const { peers } = await requester.call("get_mailbox");
    const { task_id } = await requester.call("create_task", {
      recipient_id: peers[0].id,
      title: "Review",
      request: "Read it.",
      request_key: "review",
    });
    await worker.call("claim_task", { request_key: "claim" });
    const asked = await worker.call("update_task", {
      task_id,
      revision: 2,
      request_key: "ask",
      action: "request_approval",
      note: "Publish",
    });
    const finish = { task_id, request_key: "finish", action: "complete", result: "Published." };
    await expect(worker.call("update_task", { ...finish, revision: 3 })).rejects.toThrow(/^approval_pending/);

    await decide(owner, asked, "approved");
    await worker.call("update_task", { ...finish, revision: 4 });
    expect(await requester.call("get_task", { task_id })).toEqual(
      await agents.requester.getTask({ task_id }),
    );
    expect(await requester.call("list_tasks")).toMatchObject({ tasks: [{ task_id, status: "completed" }] });
  });
});
