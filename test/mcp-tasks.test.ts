import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { describe, expect, test } from "vitest";
import { engines, team } from "./support/intray.ts";
import { eras, mcpClient } from "./support/mcp.ts";
import { decide, update } from "./support/tasks.ts";

async function tasksClient({ url }, mailbox) {
  const tasks = new TasksClientExtension();
  await mcpClient(url, mailbox, "2026", { extensions: [tasks] });
  return tasks;
}

function order({ id }, fields = {}) {
  return { recipient_id: id, title: "Deploy", request: "Ship it.", request_key: "deploy", ...fields };
}

async function delegated(options = {}) {
  const members = await team(options);
  const tasks = await tasksClient(members.intray, members.requester);
  const { task: handle } = await tasks.callTool({ name: "create_task", arguments: order(members.worker) });
  const { task } = await members.worker.claimTask();
  return { ...members, tasks, handle, task };
}

describe.each(engines)("on %s", (engine) => {
  test("a handle stays working through an approval and a question, then holds the result", async () => {
    const { intray, owner, requester, worker, tasks, handle, task } = await delegated({ engine });
    const { task_id, url } = task;
    expect(handle).toMatchObject({
      taskId: task_id,
      status: "working",
      statusMessage: "Waiting for worker",
      ttlMs: null,
    });

    const asked = await update(worker, task, "request_approval", { note: "Deploy to staging" });
    await tasks.update(task_id, { approval: { action: "accept", content: { decision: "approved" } } });
    expect(await tasks.get(task_id)).toMatchObject({
      status: "working",
      statusMessage: `A person must approve or decline this at ${url}\n\nDeploy to staging`,
    });

    const question = { note: "Where?", options: ["eu", "us"] };
    const { revision } = await update(
      worker,
      await decide(owner, asked, "approved"),
      "request_input",
      question,
    );
    expect(await tasks.get(task_id)).toMatchObject({
      status: "working",
      statusMessage: expect.stringContaining(`(revision ${revision}) or at ${url}\n\nWhere?\n- eu\n- us`),
    });
    const answered = await requester.answerTask({ task_id, revision, answer: "eu" });
    await update(worker, answered, "complete", { result: "Deployed." });

    await intray.restart();
    const { status, result } = await tasks.waitFor(task_id);
    const { events, ...stored } = await requester.getTask({ task_id });
    expect({ status, isError: result.isError }).toEqual({ status: "completed", isError: undefined });
    expect(result.structuredContent).toEqual({ ...stored, result: "Deployed." });
    expect((await tasks.callTool({ name: "create_task", arguments: order(worker) })).task.taskId).toBe(
      task_id,
    );
  });

  test("a cancel is a request until the worker confirms it", async () => {
    const { worker, tasks, task } = await delegated({ engine });
    const { task_id } = task;
    await tasks.cancel(task_id);
    expect(await tasks.get(task_id)).toMatchObject({
      status: "working",
      statusMessage: "Cancellation requested.",
    });
    await update(worker, await worker.getTask({ task_id }), "cancelled");
    expect((await tasks.get(task_id)).status).toBe("cancelled");
  });
});

test("work that fails is a result that is an error, which a late cancel leaves alone", async () => {
  const { worker, tasks, task } = await delegated();
  await update(worker, task, "fail", { note: "No quota." });
  await tasks.cancel(task.task_id);
  expect(await tasks.get(task.task_id)).toMatchObject({
    status: "completed",
    statusMessage: "No quota.",
    result: { isError: true, structuredContent: { status: "failed" } },
  });
});

test("someone else's task looks like one that does not exist", async () => {
  const { intray, owner, task, requester } = await delegated();
  const other = await tasksClient(intray, await intray.mailbox(owner));
  for (const id of [task.task_id, "0".repeat(32), "a\u0000b"]) {
    for (const call of [() => other.get(id), () => other.cancel(id), () => other.update(id, {})]) {
      await expect(call()).rejects.toMatchObject({
        code: -32602,
        message: expect.stringContaining("Task not found"),
      });
    }
  }
  expect((await requester.getTask({ task_id: task.task_id })).status).toBe("working");
});

test("a refusal, and every other tool, answers at once", async () => {
  const { tasks, worker } = await delegated();
  expect(
    await tasks.callTool({ name: "create_task", arguments: order(worker, { title: "Other" }) }),
  ).toMatchObject({
    kind: "result",
    result: { isError: true, content: [{ text: expect.stringMatching(/^idempotency_conflict/) }] },
  });
  expect((await tasks.callTool({ name: "list_tasks", arguments: {} })).kind).toBe("result");
});

test.each(eras)("a %s client that does not declare the extension gets the task itself", async (era) => {
  const { intray, requester, worker } = await team();
  const { client, call } = await mcpClient(intray.url, requester, era);
  expect(await call("create_task", order(worker))).toMatchObject({ status: "submitted", duplicate: false });
  const offered = client.getServerCapabilities().extensions?.["io.modelcontextprotocol/tasks"];
  expect(offered).toEqual(era === "2026" ? {} : undefined);
});
