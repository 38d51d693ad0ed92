import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { KiB, limits, MiB } from "../../src/contract/limits.ts";
import { team } from "../support/intray.ts";
import { attach, complete, refusal, sendTask, update, workingTask } from "../support/tasks.ts";
import { send } from "./support/http.ts";
import { pairOf } from "./support/shared-server.ts";

/** Changes limits for one test, so that it need not open thousands of connections. */
function lower(changes) {
  const before = { ...limits };
  Object.assign(limits, changes);
  onTestFinished(() => void Object.assign(limits, before));
}

async function twoAccounts() {
  const people = await team();
  const neighbour = await people.intray.person();
  return [people, await pairOf(people.intray, neighbour, neighbour)];
}

/** A claimed task whose view holds that many results of the largest size. */
async function taskWithLargeInputs(people, count) {
  const result = "x".repeat(limits.resultBytes);
  const built = await Promise.all(
    Array.from({ length: count }, async () => complete(people.worker, await workingTask(people), result)),
  );
  const task = await sendTask(people, { depends_on: built.map(({ task_id }) => task_id) });
  return update(people.worker, task, "start", { lease_seconds: 600 });
}

function open({ url }, { token }, method, path, headers = {}) {
  const sent = request(url + path, {
    method,
    agent: false,
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  onTestFinished(() => void sent.destroy());
  sent.on("error", () => {}).flushHeaders();
  return sent;
}

test("the replies in a pack are bounded, and the client fetches the rest by themselves", async () => {
  const people = await team();
  const { task_id } = await taskWithLargeInputs(people, 12);
  const calls = Array(8).fill({ operation: "renew_lease", arguments: { task_id } });
  const { replies } = await people.worker.packCalls({ calls });
  expect(replies.map(({ error }) => error?.code)).toEqual([
    undefined,
    undefined,
    ...Array(6).fill("unavailable"),
  ]);
  expect(replies[2].error.message).toContain("8 MiB");

  const renewed = await Promise.all(calls.map(() => people.worker.renewLease({ task_id })));
  expect(renewed.map(({ dependencies }) => dependencies.length)).toEqual(Array(8).fill(12));
});

test("large replies that nobody reads hold up only their own account, until their readers go", async () => {
  const [people, others] = await twoAccounts();
  const { intray, worker } = people;
  const { task_id } = await taskWithLargeInputs(people, 40);
  const stalled = open(intray, worker, "GET", `/v1/tasks/${task_id}`).end();
  await once(stalled, "response");

  let answered = false;
  const next = worker.getTask({ task_id }).finally(() => {
    answered = true;
  });
  expect(
    (await others.worker.getTask({ task_id: (await taskWithLargeInputs(others, 8)).task_id })).status,
  ).toBe("working");
  expect((await people.owner.getTask({ task_id })).dependencies).toHaveLength(40);
  expect((await sendTask(people)).status).toBe("submitted");
  expect(answered).toBe(false);
  stalled.destroy();
  expect((await next).dependencies).toHaveLength(40);
});

test("a wait past the limit is refused at once, in words, and writes and other accounts go on", async () => {
  lower({ openWaits: 3 });
  const [people, others] = await twoAccounts();
  const { intray, requester, worker } = people;
  const task = await workingTask(people);
  const wait = () => requester.getTask({ task_id: task.task_id, wait_seconds: 50 });
  const waits = [wait(), wait(), wait()];
  const othersClaim = others.worker.claimTask({ wait_seconds: 50 });
  await expect.poll(() => intray.services.waits.count).toBe(4);

  const tooMany = {
    code: "rate_limited",
    message: expect.stringContaining("3 waits and streams"),
    retry_after: 1,
  };
  expect(await refusal(wait())).toMatchObject(tooMany);
  expect(await refusal(worker.claimTask({ wait_seconds: 50 }))).toMatchObject(tooMany);
  expect((await send(intray, "GET /v1/messages/stream", worker)).body.error).toMatchObject(tooMany);

  await Promise.all([complete(worker, task), sendTask(others), othersClaim]);
  expect((await Promise.all(waits)).map(({ result }) => result)).toEqual(["Done", "Done", "Done"]);
  expect((await requester.readMessages({ after_sequence: 2, wait_seconds: 1 })).messages).toEqual([]);
});

test("stalled uploads are limited in number, and are cut off in time", async () => {
  lower({ openTransfers: 2, stalledFor: 2000 });
  const people = await team();
  const { intray, worker } = people;
  const task = await workingTask(people);
  const path = `/v1/tasks/${task.task_id}/files?name=large`;
  const stalled = [1, 2].map(() => open(intray, worker, "POST", path, { "content-length": 8 * MiB }));
  const cutOff = Promise.all(stalled.map((upload) => new Promise((resolve) => upload.on("close", resolve))));
  const files = () => intray.services.store.db.selectFrom("files").selectAll().execute();
  await expect.poll(files).toHaveLength(2);
  expect(await refusal(attach(worker, task))).toMatchObject({
    code: "rate_limited",
    message: expect.stringContaining("2 uploads and downloads"),
  });

  await cutOff;
  await expect.poll(files).toEqual([]);
  expect((await attach(worker, task)).name).toBe("notes.txt");
});

test("a large body waits in its socket while its account's stalled ones fill their room", async () => {
  const [people, others] = await twoAccounts();
  const { intray, requester } = people;
  const large = { request: "x".repeat(60 * KiB) };
  const stalled = Array.from({ length: limits.requestBytesAtOnce / MiB }, () =>
    open(intray, requester, "POST", "/v1/tasks", { "content-length": MiB, expect: "100-continue" }),
  );
  await Promise.all(stalled.map((sent) => once(sent, "continue")));
  let answered = false;
  const held = sendTask(people, large).finally(() => {
    answered = true;
  });
  await Promise.all([sendTask(others, large), sendTask({ ...people, requester: people.worker })]);
  expect(answered).toBe(false);
  stalled[0].destroy();
  expect((await held).status).toBe("submitted");
});

test("requests past the limit are refused, and a connection that is lost gives back all that it held", async () => {
  lower({ openRequests: 5 });
  const { intray, worker } = await team();
  const socket = connect(intray.options.port, "127.0.0.1");
  const wait = `GET /v1/messages?wait_seconds=50 HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${worker.token}\r\n\r\n`;
  socket.write(wait.repeat(5));
  await expect.poll(() => intray.services.waits.count).toBe(5);
  expect((await refusal(worker.getMailbox())).message).toContain("5 requests");

  socket.destroy();
  const fiveAtOnce = () =>
    Promise.allSettled([1, 2, 3, 4, 5].map(() => worker.readMessages({ wait_seconds: 1 })));
  await expect
    .poll(async () => (await fiveAtOnce()).filter(({ value }) => value).length, { timeout: 10_000 })
    .toBe(5);
});

test("a page of large tasks ends early, with a cursor that misses none", async () => {
  lower({ pageBytes: 100 * KiB });
  const people = await team();
  const note = "x".repeat(limits.noteBytes);
  const tasks = await Promise.all(Array.from({ length: 10 }, () => workingTask(people, { note })));
  const first = await people.worker.listTasks();
  const second = await people.worker.listTasks({ after: first.next_cursor });
  expect([first.tasks.length, second.next_cursor]).toEqual([6, null]);
  expect([...first.tasks, ...second.tasks].map(({ task_id }) => task_id)).toEqual(
    tasks.map(({ task_id }) => task_id).sort(),
  );
});

test("invitations are limited for each account", async () => {
  lower({ invitationsPerMinute: 3 });
  const [people, others] = await twoAccounts();
  await Promise.all([people.requester.createPeerInvitation(), people.worker.createPeerInvitation()]);
  expect((await refusal(people.worker.createPeerInvitation())).message).toContain("Too many invitations");
  expect(await others.worker.createPeerInvitation()).toHaveProperty("invitation");
});
