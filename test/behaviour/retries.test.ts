import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { DAY, HOUR } from "../../src/contract/limits.ts";
import { cancel, notifications, refused, sendTask, update, workingTask } from "../support/tasks.ts";
import { send } from "./support/http.ts";
import { fromNow, onEachEngine } from "./support/shared-server.ts";

/** A client whose first replies are lost on the way back, after the server has acted. */
async function clientLosingReplies({ url }, { token }, count) {
  const sockets = [];
  const relay = createServer((client) => {
    const server = connect(Number(new URL(url).port), "127.0.0.1");
    sockets.push(client, server);
    client.pipe(server);
    server.on("data", (reply) => (count-- > 0 ? client.destroy() : client.write(reply)));
    for (const socket of [client, server]) socket.on("error", () => {});
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  onTestFinished(() => {
    relay.close();
    for (const socket of sockets) socket.destroy();
  });
  return createClient({ url: `http://127.0.0.1:${relay.address().port}`, token });
}

onEachEngine(() => {
  test("one create, sent three times and twice at once, makes one task and one notification", async (team) => {
    const create = (fields) => sendTask(team, { request_key: "review", ...fields });
    const replies = [...(await Promise.all([create(), create()])), await create()];
    expect(new Set(replies.map(({ task_id }) => task_id)).size).toBe(1);
    expect(replies.map(({ duplicate }) => duplicate).sort()).toEqual([false, true, true]);

    expect(await refused(create({ title: "Another title" }))).toBe("idempotency_conflict");
    expect((await team.worker.listTasks()).tasks).toHaveLength(1);
    expect(await notifications(team.worker)).toHaveLength(1);
  });

  test("identical tasks with different keys are different tasks", async (team) => {
    const [one, other] = [
      await sendTask(team, { request_key: "a" }),
      await sendTask(team, { request_key: "A" }),
    ];
    expect(other.task_id).not.toBe(one.task_id);
  });

  test("key order, spacing and the spelling of a time do not change what a request means", async (team) => {
    const { intray, requester, worker } = team;
    const deadline = Math.floor(intray.clock.now() / HOUR) * HOUR + DAY;
    const clockTime = (offset) => new Date(deadline + offset).toISOString().slice(0, 19);
    const fields = { recipient_id: worker.id, title: "Review", request: "Read it.", request_key: "review" };
    const { task_id } = await requester.createTask({ ...fields, expires_at: `${clockTime(0)}Z` });

    for (const expires_at of [
      `${clockTime(0)}.000000+00:00`,
      `${clockTime(5.5 * HOUR).replace("T", " ")}+05:30`,
      `${clockTime(0)}z`.toLowerCase(),
    ]) {
      const reordered = Object.fromEntries(Object.entries({ ...fields, expires_at }).reverse());
      const body = JSON.stringify(reordered, null, 4);
      expect((await send(intray, "POST /v1/tasks", { token: requester.token, body })).body).toMatchObject({
        task_id,
        duplicate: true,
      });
    }
  });

  test("a repeated update gives its own revision and the current task, even after the end and a restart", async (team) => {
    const sent = await sendTask(team);
    const start = () => update(team.worker, sent, "start", { request_key: "start" });
    await update(team.worker, await start(), "complete", { result: "Done" });
    await team.intray.restart();
    expect(await start()).toMatchObject({
      duplicate: true,
      applied_revision: 2,
      revision: 3,
      status: "completed",
      result: "Done",
    });
    expect(await notifications(team.requester)).toHaveLength(2);
  });

  test("a key is looked up before the pairing and the deadline", async (team) => {
    const fields = { request_key: "review", expires_at: fromNow(team.intray, HOUR) };
    const { task_id } = await sendTask(team, fields);
    await team.requester.disconnectPeer({ peer_id: team.worker.id });
    await team.intray.advance(2 * HOUR);
    expect(await sendTask(team, fields)).toMatchObject({ task_id, duplicate: true, status: "expired" });
  });

  test("a key cannot be reused for another action, another task or another revision", async (team) => {
    const [task, other] = [await sendTask(team, { request_key: "one" }), await sendTask(team)];
    const started = await update(team.worker, task, "start", { request_key: "two" });
    for (const call of [
      () => cancel(team.requester, started, { request_key: "one" }),
      () => update(team.worker, other, "start", { request_key: "two" }),
      () => update(team.worker, started, "start", { request_key: "two" }),
      () => update(team.worker, task, "start", { request_key: "two", note: "Begun" }),
      () => team.worker.claimTask({ request_key: "two" }),
    ]) {
      expect(await refused(call())).toBe("idempotency_conflict");
    }
  });

  test("keys are private to their sender", async (team) => {
    const task = await sendTask(team, { request_key: "same" });
    expect((await update(team.worker, task, "start", { request_key: "same" })).duplicate).toBe(false);
  });

  test("a refused request does not spend its key", async (team) => {
    const task = await sendTask(team);
    const request_key = "first";
    expect(await refused(update(team.worker, task, "progress", { request_key }))).toBe(
      "invalid_task_transition",
    );
    expect((await update(team.worker, task, "start", { request_key })).duplicate).toBe(false);
  });

  test("a refusal does not affect the writes that arrive with it", async (team) => {
    const settled = await Promise.allSettled(
      Array.from({ length: 20 }, (_, index) =>
        sendTask(team, index % 2 ? { recipient_id: "0".repeat(32) } : {}),
      ),
    );
    expect(settled.map(({ reason }) => reason?.code)).toEqual(
      Array.from({ length: 20 }, (_, index) => (index % 2 ? "peer_not_paired" : undefined)),
    );
    expect((await team.worker.listTasks()).tasks).toHaveLength(10);
  });

  test("each call in a pack succeeds or is refused alone, and a repeated pack does nothing", async (team) => {
    const { requester, worker } = team;
    const fields = { recipient_id: worker.id, title: "Review", request: "Read it." };
    const calls = [
      { operation: "create_task", arguments: { ...fields, request_key: "one" } },
      { operation: "create_task", arguments: { ...fields, request_key: "two", title: "" } },
      { operation: "claim_task", arguments: { request_key: "three", wait_seconds: 50 } },
    ];
    for (const duplicate of [false, true]) {
      const { replies } = await requester.packCalls({ calls });
      expect(replies).toMatchObject([{ duplicate }, { error: { field: "title" } }, { task: null }]);
    }
    const decision = { operation: "decide_approval", arguments: {} };
    expect(await refused(requester.packCalls({ calls: [decision] }))).toBe("invalid_argument");
  });

  test("the client retries a lost reply with the same key", async (team) => {
    const requester = await clientLosingReplies(team.intray, team.requester, 2);
    const task = await sendTask({ ...team, requester });
    expect(task.duplicate).toBe(true);

    const worker = await clientLosingReplies(team.intray, team.worker, 1);
    await workingTask(team);
    await sendTask(team);
    expect(await worker.claimTask()).toMatchObject({ task: { task_id: task.task_id }, duplicate: true });
    expect((await worker.listTasks()).tasks.map(({ status }) => status)).toEqual([
      "working",
      "working",
      "submitted",
    ]);
  });

  test("the client does not repeat a call that would act twice", async (team) => {
    const { intray, owner, worker } = team;
    const { invitation } = await (await intray.mailbox(owner)).createPeerInvitation();
    const lossy = await clientLosingReplies(intray, worker, 1);
    expect(await refused(lossy.acceptPeerInvitation({ invitation }))).toBe("unavailable");
  });
});
