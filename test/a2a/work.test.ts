import { describe, expect, test } from "vitest";
import { systemClock } from "../../src/services/time/clock.ts";
import { decide, update } from "../support/tasks.ts";
import { a2aClient, a2aRefusal, a2aTeam, brief, claim, everywhere, next, rest, waiting } from "./clients.ts";

describe.each(everywhere)("with a $dialect client on $engine", (setting) => {
  test("a blocking send gives the worker's result as a text artifact", async () => {
    const { a2a, worker, requester } = await a2aTeam(setting);
    const fields = { messageId: "first", contextId: "launch", metadata: { priority: 2 } };
    const reply = a2a.send("\n Review the plan\nSay what is missing.", fields);
    const task = await claim(worker);
    expect(task).toMatchObject({
      requester_id: requester.id,
      title: "Review the plan",
      request: "\n Review the plan\nSay what is missing.",
      message_id: "first",
      context_id: "launch",
      metadata: { priority: 2 },
    });
    await update(worker, task, "complete", {
      result: "Nothing.",
      artifacts: [{ label: "Diff", url: "https://example.com/1" }],
    });

    expect(await reply).toMatchObject({
      id: task.task_id,
      contextId: "launch",
      status: { state: "TASK_STATE_COMPLETED" },
      artifacts: [
        { parts: [{ text: "Nothing." }] },
        { name: "Diff", parts: [{ url: "https://example.com/1" }] },
      ],
      history: [{ ...fields, role: "ROLE_USER" }],
    });
    expect(await a2a.get(task.task_id)).toEqual(await reply);
  });

  test("a stream stays open through an approval, which no message can give", async () => {
    const { a2a, worker, owner } = await a2aTeam(setting);
    const stream = a2a.stream("Deploy");
    const { task } = await next(stream);
    const asked = await update(worker, await claim(worker), "request_approval", {
      note: "Deploy to staging",
    });
    expect(brief(await next(stream))).toBe("WORKING");
    const { status } = (await next(stream)).statusUpdate;
    expect(status.state).toBe("TASK_STATE_AUTH_REQUIRED");
    expect(status.message.parts[0].text).toBe(
      `A person must approve or decline this at ${asked.url}\n\nDeploy to staging`,
    );

    const approval = { approval_id: asked.approval.id, decision: "approved" };
    await a2a.send("approved", { taskId: task.id, metadata: approval });
    expect(await a2a.get(task.id)).toMatchObject({
      status: { state: status.state },
      metadata: { intray: { approval: { status: "pending" } } },
    });
    expect((await worker.getTask({ task_id: task.id })).comments).toMatchObject([{ text: "approved" }]);

    await update(worker, await decide(owner, asked, "approved"), "complete", { result: "Deployed." });
    const events = await rest(stream);
    expect(events.map(brief)).toEqual(["WORKING", "artifact result", "COMPLETED"]);
    expect(events[0].statusUpdate.metadata.intray.approval).toEqual({
      id: asked.approval.id,
      status: "approved",
    });
  });

  test("a question ends a send, and a follow-up message answers it once", async () => {
    const { a2a, worker } = await a2aTeam(setting);
    const reply = a2a.send("Deploy", { messageId: "deploy" });
    const asked = await update(worker, await claim(worker), "request_input", {
      note: "Where?",
      options: ["eu", "us"],
    });
    const { id, contextId, status } = await reply;
    expect(status).toMatchObject({
      state: "TASK_STATE_INPUT_REQUIRED",
      message: { role: "ROLE_AGENT", parts: [{ text: "Where?" }, { data: { options: ["eu", "us"] } }] },
    });
    expect((await rest(a2a.stream("Deploy", { messageId: "deploy" }))).map(brief)).toEqual([
      "task INPUT_REQUIRED",
    ]);
    expect((await a2aRefusal(a2a.send("eu", { taskId: id, contextId: "other" }))).message).toMatch(
      "contextId",
    );

    const answer = { taskId: id, contextId, messageId: "answer" };
    const stream = a2a.stream("eu", answer);
    expect(brief(await next(stream))).toBe("task WORKING");
    const answered = await worker.getTask({ task_id: id });
    expect(answered).toMatchObject({ revision: asked.revision + 1, question: { answer: "eu" } });
    const again = await update(worker, answered, "request_input", { note: "When?" });
    expect((await rest(stream)).map(brief)).toEqual(["INPUT_REQUIRED"]);

    const { history } = await a2a.send("eu", answer);
    expect(history.map(({ role, parts }) => `${role} ${parts[0].text}`)).toEqual([
      "ROLE_USER Deploy",
      "ROLE_AGENT Where?",
      "ROLE_USER eu",
      "ROLE_AGENT When?",
    ]);
    expect((await a2a.get(id, 1)).history).toEqual(history.slice(-1));
    expect((await a2a.get(id, 0)).history).toBeUndefined();

    await update(worker, again, "fail", { note: "Too late." });
    expect((await a2a.get(id)).status).toMatchObject({
      state: "TASK_STATE_FAILED",
      message: { parts: [{ text: "Too late." }] },
    });
    expect((await a2aRefusal(a2a.send("now", { taskId: id }))).name).toBe("UnsupportedOperation");
    expect((await a2aRefusal(a2a.cancel(id))).name).toBe("TaskNotCancelable");
    expect((await a2aRefusal(a2a.subscribe(id))).name).toBe("UnsupportedOperation");
  });

  test("a dropped send leaves its work running, and its messageId finds the same task", async () => {
    const { a2a, intray, worker, requester } = await a2aTeam(setting);
    const hangUp = new AbortController();
    const blocking = a2a.send("One", { messageId: "one" }, { signal: hangUp.signal });
    const one = await claim(worker);
    const stream = a2a.stream("Two", { messageId: "two" }, { signal: hangUp.signal });
    await next(stream);
    const two = await claim(worker);
    await waiting(intray, 2);
    hangUp.abort();
    await expect(blocking).rejects.toThrow(/abort/);
    await waiting(intray, 0);
    expect((await a2a.submit("One", { messageId: "one" })).id).toBe(one.task_id);

    await intray.restart();
    const again = a2a.stream("Two", { messageId: "two" });
    expect((await next(again)).task.id).toBe(two.task_id);
    for (const task of [one, two]) await update(worker, task, "complete", { result: "Done." });
    expect((await rest(again)).map(brief)).toEqual(["artifact result", "COMPLETED"]);
    expect(await a2a.send("One", { messageId: "one" })).toMatchObject({
      id: one.task_id,
      status: { state: "TASK_STATE_COMPLETED" },
    });
    expect((await a2aRefusal(a2a.send("Three", { messageId: "one" }))).message).toMatch("different request");
    expect((await requester.listTasks()).tasks).toHaveLength(2);
  });

  test("ten cancels at once all succeed, as does one more, and the worker is told once", async () => {
    // Slow timers, so that a busy machine cannot outlast the cancels' short wait.
    const clock = { ...systemClock, after: (time, callback) => systemClock.after(time * 30, callback) };
    const { a2a, intray, worker } = await a2aTeam({ ...setting, clock });
    const { id } = await a2a.submit("Long job");
    await claim(worker);
    const cancels = Promise.all(Array.from({ length: 10 }, () => a2a.cancel(id)));
    await waiting(intray, 10);
    await update(worker, await worker.getTask({ task_id: id }), "cancelled");

    const replies = [...(await cancels), await a2a.cancel(id)];
    expect(replies.map(({ status }) => status.state)).toEqual(Array(11).fill("TASK_STATE_CANCELED"));
    const { messages } = await worker.readMessages();
    expect(messages.map(({ text }) => JSON.parse(text).action)).toEqual(["create", "cancel"]);
  });

  test("someone else's live task looks like one that does not exist", async () => {
    const { a2a, intray, worker, requester } = await a2aTeam(setting);
    const { id } = await a2a.submit("Private", { contextId: "secret" });
    const stranger = await intray.mailbox(await intray.person());
    await intray.pair(stranger, worker);
    const answersFor = (client, taskId) =>
      Promise.all(
        [
          client.get(taskId),
          client.cancel(taskId),
          client.subscribe(taskId),
          client.send("Hello", { taskId, contextId: "guess" }),
          client.setPush(taskId, { url: "https://example.com/hook" }),
          client.getPush(taskId, "one"),
          client.listPushes(taskId),
          client.deletePush(taskId, "one"),
        ].map(a2aRefusal),
      );

    const other = await a2aClient(setting.dialect, intray.url, stranger, worker);
    const unknown = await answersFor(other, "0".repeat(32));
    expect(unknown.map(({ name }) => name)).toEqual(Array(8).fill("TaskNotFound"));
    expect(await answersFor(other, id)).toEqual(unknown);
    expect(await answersFor(other, "not-an-id")).toEqual(unknown);
    const wrongAgent = await a2aClient(setting.dialect, intray.url, requester, requester);
    expect(await answersFor(wrongAgent, id)).toEqual(unknown);
    expect((await requester.getTask({ task_id: id })).revision).toBe(1);
  });
});
