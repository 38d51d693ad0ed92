import { describe, expect, test, vi } from "vitest";
import { SECOND } from "../../src/contract/limits.ts";
import { startReceiver } from "../support/receiver.ts";
import { update } from "../support/tasks.ts";
import { a2aRefusal, a2aTeam, brief, claim, everywhere, fromOlder, next, rest } from "./clients.ts";

describe.each(everywhere)("with a $dialect client on $engine", (setting) => {
  const isOlder = setting.dialect === "0.3";
  const told = ({ json }) => brief(isOlder ? fromOlder(json) : json);

  test("two configs without ids get them, survive a restart and fire, with their credentials on retries", async () => {
    const [inline, later] = [await startReceiver(), await startReceiver()];
    const { a2a, intray, worker } = await a2aTeam({
      ...setting,
      allowWebhookOrigins: [inline.origin, later.origin],
    });
    const configFor = ({ url, port }) => ({
      url,
      token: `token-${port}`,
      authentication: { scheme: "Bearer", credentials: `secret-${port}` },
    });
    const send = () => a2a.submit("Deploy", { messageId: "one", push: configFor(inline) });
    const { id: taskId } = await send();
    await send();
    const second = await a2a.setPush(taskId, configFor(later));

    await intray.restart();
    const configs = await a2a.listPushes(taskId);
    expect(configs).toEqual([{ taskId, id: expect.any(String), ...configFor(inline) }, second]);
    expect(second.id).not.toBe(configs[0].id);
    expect(await a2a.getPush(taskId, second.id)).toEqual(second);

    for (const receiver of [inline, later]) receiver.answer = () => (receiver.posts.length === 1 ? 503 : 200);
    await update(worker, { task_id: taskId, revision: 1 }, "reject");
    await vi.waitFor(
      async () => {
        await intray.advance(SECOND);
        expect([inline.posts.length, later.posts.length]).toEqual([2, 2]);
      },
      { interval: 20, timeout: 10_000 },
    );
    for (const { posts, port } of [inline, later]) {
      expect(posts.map(told)).toEqual(Array(2).fill(isOlder ? "task REJECTED" : "REJECTED"));
      for (const { headers } of posts) {
        expect(headers).toMatchObject({
          authorization: `Bearer secret-${port}`,
          "x-a2a-notification-token": `token-${port}`,
          "content-type": isOlder ? "application/json" : "application/a2a+json",
        });
      }
    }
  });

  test("a config gets the result, unless it was deleted", async () => {
    const [kept, deleted] = [await startReceiver(), await startReceiver()];
    const { a2a, worker } = await a2aTeam({ ...setting, allowWebhookOrigins: [kept.origin, deleted.origin] });
    const stream = a2a.stream("Count", { push: { id: "kept", url: kept.url } });
    const { id } = (await next(stream)).task;
    await a2a.setPush(id, { id: "gone", url: deleted.url });
    await a2a.deletePush(id, "gone");
    await a2a.deletePush(id, "gone");
    expect((await a2aRefusal(a2a.getPush(id, "gone"))).name).toBe("TaskNotFound");

    const task = await claim(worker);
    await kept.next();
    await update(worker, task, "complete", { result: "42" });
    await kept.next();
    if (isOlder) {
      expect(fromOlder(kept.posts[1].json).task).toEqual(await a2a.get(id, 0));
    } else {
      await kept.next();
      expect(kept.posts.map(({ json }) => json)).toMatchObject(await rest(stream));
    }
    expect(deleted.posts).toEqual([]);
  });
});

test("a config that cannot be used is refused before any task is made", async () => {
  const [allowed, unlisted] = [await startReceiver(), await startReceiver()];
  const { a2a, worker } = await a2aTeam({ allowWebhookOrigins: [allowed.origin] });
  for (const push of [
    { url: unlisted.url },
    { url: allowed.url, token: "one\r\nx-extra: two" },
    { url: allowed.url, authentication: { scheme: "Two words", credentials: "secret" } },
  ]) {
    expect((await a2aRefusal(a2a.submit("Deploy", { push }))).name).toBe("RequestMalformed");
  }
  expect((await worker.listTasks()).tasks).toEqual([]);
});
