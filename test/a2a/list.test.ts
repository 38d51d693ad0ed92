import { ListTasksRequest, Task } from "@a2a-js/sdk";
import { describe, expect, test } from "vitest";
import { DAY, KiB, SECOND } from "../../src/contract/limits.ts";
import { sendTask, update } from "../support/tasks.ts";
import { a2aClient, a2aTeam, claim, everywhere, plainRequest } from "./clients.ts";

async function list({ client }, filter = {}) {
  const page = await client.listTasks(ListTasksRequest.fromJSON(filter));
  return { ...page, tasks: page.tasks.map(Task.toJSON), ids: page.tasks.map(({ id }) => id) };
}

describe.each(everywhere.filter(({ dialect }) => dialect !== "0.3"))(
  "with a $dialect client on $engine",
  (setting) => {
    test("lists the caller's tasks with this agent, the latest to change first, with filters and pages", async () => {
      const { a2a, intray, owner, requester, worker } = await a2aTeam(setting);
      const first = await a2a.submit("First");
      const second = await a2a.submit("Second", { contextId: first.contextId });
      const third = await a2a.submit("Third", { contextId: "other" });
      await sendTask({ requester, worker: requester });
      const neighbour = await intray.mailbox(owner);
      await intray.pair(neighbour, worker);
      await sendTask({ requester: neighbour, worker });
      await intray.advance(SECOND);
      const done = await update(worker, await claim(worker), "complete", { result: "Done." });

      const all = await list(a2a);
      expect(all).toMatchObject({
        ids: [first.id, third.id, second.id],
        totalSize: 3,
        pageSize: 50,
        nextPageToken: "",
      });
      expect(all.tasks[0].artifacts).toBeUndefined();
      const page = await list(a2a, { pageSize: 2 });
      expect(page).toMatchObject({ ids: [first.id, third.id], totalSize: 3, pageSize: 2 });
      expect(await list(a2a, { pageSize: 2, pageToken: page.nextPageToken })).toMatchObject({
        ids: [second.id],
        totalSize: 3,
        nextPageToken: "",
      });

      expect(await list(a2a, { contextId: first.contextId })).toMatchObject({
        ids: [first.id, second.id],
        totalSize: 2,
      });
      expect((await list(a2a, { contextId: third.id })).ids).toEqual([]);
      expect((await list(a2a, { status: "TASK_STATE_SUBMITTED", contextId: "other" })).ids).toEqual([
        third.id,
      ]);
      const full = await list(a2a, {
        statusTimestampAfter: done.updated_at,
        includeArtifacts: true,
        historyLength: 5,
      });
      expect(full.tasks).toEqual([await a2a.get(first.id)]);
      expect((await list(await a2aClient(setting.dialect, intray.url, worker, worker))).totalSize).toBe(4);

      await intray.clock.advance(DAY);
      expect((await list(a2a, { status: "TASK_STATE_FAILED" })).ids).toEqual([third.id, second.id]);
    });
  },
);

test("big tasks make a page shorter, and the next page has the rest", async () => {
  const team = await a2aTeam();
  const parts = [{ raw: Buffer.alloc(700 * KiB).toString("base64") }];
  for (let count = 0; count < 10; count++) await team.a2a.submit("", { parts, historyLength: 0 });
  const page = await (await plainRequest(team, "/tasks?historyLength=1")).json();
  const last = await (
    await plainRequest(team, `/tasks?historyLength=1&pageToken=${page.nextPageToken}`)
  ).json();
  expect([page.tasks.length, last.tasks.length, last.nextPageToken]).toEqual([8, 2, ""]);
});
