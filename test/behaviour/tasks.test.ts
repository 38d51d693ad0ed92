import { expect, test } from "vitest";
import { newId } from "../../src/contract/ids.ts";
import { DAY, KiB } from "../../src/contract/limits.ts";
import { cancel, refusal, refused, reread, sendTask, update, workingTask } from "../support/tasks.ts";
import { onEachEngine, pairOf } from "./support/shared-server.ts";

const utc = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
const idsOf = ({ tasks }) => tasks.map(({ task_id }) => task_id);

test("ids stay unique and in order when callers' times interleave", () => {
  const [first, later, second] = [newId(1000), newId(1001), newId(1000)];
  expect([later, second, first].sort()).toEqual([first, second, later]);
  expect(second).not.toBe(first);
});

onEachEngine(() => {
  test("a new task waits for its worker, at revision 1, with a day to run", async (team) => {
    const task = await sendTask(team);
    expect(task).toMatchObject({
      task_id: expect.stringMatching(/^[0-9a-f]{32}$/),
      requester_id: team.requester.id,
      worker_id: team.worker.id,
      status: "submitted",
      state: "submitted",
      revision: 1,
      title: "Review the plan",
      request: "Say what is missing.",
      note: null,
      progress: 0,
      attempt: 1,
      created_at: utc,
      updated_at: task.created_at,
      expires_at: utc,
      url: `${team.intray.url}/tasks/${task.task_id}`,
      applied_revision: 1,
      duplicate: false,
    });
    expect(Date.parse(task.expires_at) - Date.parse(task.created_at)).toBe(DAY);
    for (const unset of ["approval", "question", "result", "artifacts", "error"]) {
      expect(task).not.toHaveProperty(unset);
    }
  });

  test("a mailbox may give itself a task, and nobody is told", async ({ worker }) => {
    const task = await workingTask({ requester: worker, worker });
    expect((await update(worker, task, "complete", { result: "Done" })).status).toBe("completed");
    expect(idsOf(await worker.listTasks())).toEqual([task.task_id]);
    expect((await worker.readMessages()).messages).toEqual([]);
  });

  test("the owner can send a task from a mailbox, and it runs for a day", async ({
    owner,
    requester,
    worker,
  }) => {
    const sent = { mailbox_id: requester.id, recipient_id: worker.id, title: "Review", request: "Read it." };
    const task = await owner.createTaskFrom(sent);
    expect(Date.parse(task.expires_at) - Date.parse(task.created_at)).toBe(DAY);
    expect(await reread({ requester }, task)).toMatchObject({
      requester_id: requester.id,
      events: [{ actor: "owner", actor_id: owner.id }],
    });
  });

  test("a task that is not yours looks exactly like one that does not exist", async (team) => {
    const { intray, owner, neighbour, worker } = team;
    const task = await workingTask(team, { lease_seconds: 600 });
    const peer = await intray.mailbox(owner);
    await intray.pair(peer, worker);
    const calls = [
      (task) => peer.getTask({ task_id: task.task_id, after_revision: 2, wait_seconds: 50 }),
      (task) => update(peer, task, "progress"),
      (task) => cancel(peer, task),
      (task) => peer.renewLease({ task_id: task.task_id }),
      (task) => neighbour.getTask({ task_id: task.task_id }),
      (task) => cancel(neighbour, task),
    ];
    for (const call of calls) {
      const unknown = await refusal(call({ ...task, task_id: "0".repeat(32) }));
      expect(unknown.code).toBe("task_not_found");
      expect(await refusal(call(task))).toEqual(unknown);
    }
    expect((await peer.listTasks()).tasks).toEqual([]);
    expect((await neighbour.listAccountTasks()).tasks).toEqual([]);
  });

  test("finished tasks are listed by when they finished, to both owners and nobody else", async ({
    intray,
  }) => {
    const [mine, theirs, nobodys] = [await intray.person(), await intray.person(), await intray.person()];
    const [own, sent, received, apart] = [
      await pairOf(intray, mine, mine),
      await pairOf(intray, mine, theirs),
      await pairOf(intray, theirs, mine),
      await pairOf(intray, theirs, theirs),
    ];
    const finish = async (pair, action, task?) => {
      const working = task ?? (await workingTask(pair));
      await intray.advance(1);
      const outcome = action === "complete" ? { result: "Done" } : { note: "No" };
      return (await update(pair.worker, working, action, outcome)).task_id;
    };
    const overnight = await workingTask(own);
    const ids = [];
    for (const action of ["complete", "fail", "complete"]) {
      for (const pair of [own, sent, received]) ids.unshift(await finish(pair, action));
    }
    ids.unshift(await finish(own, "complete", overnight));
    await finish(apart, "complete");
    await workingTask(own);

    for (const limit of [1, 2, 5, 100]) {
      expect(idsOf(await mine.listFinishedTasks({ limit }))).toEqual(ids.slice(0, limit));
    }
    expect(idsOf(await nobodys.listFinishedTasks())).toEqual([]);
  });

  test("a task between two people's mailboxes is readable by both people", async ({
    intray,
    owner,
    neighbour,
  }) => {
    const { task_id } = await sendTask(await pairOf(intray, owner, neighbour));
    expect(await neighbour.getTask({ task_id })).toEqual(await owner.getTask({ task_id }));
    expect(await refused(cancel(neighbour, { task_id, revision: 1 }))).toBe("forbidden");
  });

  test("a result comes with up to five links, and progress may add more beforehand", async (team) => {
    const link = (number) => ({ label: `Part ${number}`, url: `https://example.com/${number}?a=1#b` });
    const table = { label: "Table", parts: [{ data: { rows: 2 } }, { text: "Two rows" }] };
    const drafted = await update(team.worker, await workingTask(team), "progress", { artifacts: [table] });
    const complete = (artifacts) => update(team.worker, drafted, "complete", { result: "Done", artifacts });
    expect(await refusal(complete([1, 2, 3, 4, 5, 6].map(link)))).toMatchObject({ field: "artifacts" });
    await complete([1, 2, 3, 4, 5].map(link));
    expect(await reread(team, drafted)).toMatchObject({
      result: "Done",
      artifacts: [table, ...[1, 2, 3, 4, 5].map(link)],
    });
  });

  test("a failure gives its reason as the task's error", async (team) => {
    const failed = await update(team.worker, await workingTask(team), "fail", { note: "No access" });
    expect(failed).toMatchObject({ note: "No access", error: { message: "No access" } });
  });

  test("text comes back exactly as it was sent, after a restart too", async (team) => {
    const text = " before\u0000after\r\n\t'\"\\ é😀 \ud800 $1 ? %s <b> ";
    const send = () => sendTask(team, { title: text, request: text, request_key: `${text}${Math.random()}` });
    const start = async () => update(team.worker, await send(), "start");
    const failed = await update(team.worker, await start(), "fail", { note: text });
    const completed = await update(team.worker, await start(), "complete", { result: text, note: text });
    await team.requester.sendMessage({ recipient_id: team.worker.id, text, request_key: text });

    await team.intray.restart();
    const sent = { title: text, request: text, note: text };
    expect(await reread(team, failed)).toMatchObject({ ...sent, status: "failed", error: { message: text } });
    expect(await reread(team, completed)).toMatchObject({ ...sent, status: "completed", result: text });
    expect((await team.worker.readMessages()).messages.at(-1).text).toBe(text);
    expect(JSON.parse((await team.requester.readMessages()).messages.at(-1).text)).toMatchObject({
      title: text,
      note: text,
    });
  });

  test("lists run oldest first, in pages, and can be turned round", async (team) => {
    const sent = [];
    for (let count = 0; count < 5; count++) sent.push((await sendTask(team)).task_id);
    expect([...sent].sort()).toEqual(sent);

    for (const [order, expected] of [
      [undefined, sent],
      ["desc", [...sent].reverse()],
    ]) {
      const first = await team.worker.listTasks({ order, limit: 3 });
      expect([idsOf(first), first.next_cursor]).toEqual([expected.slice(0, 3), expected[2]]);
      const rest = await team.worker.listTasks({ order, limit: 2, after: first.next_cursor });
      expect([idsOf(rest), rest.next_cursor]).toEqual([expected.slice(3), null]);
    }
  });

  test("lists filter by status and by role", async (team) => {
    const { requester, worker } = team;
    const waiting = (await sendTask(team)).task_id;
    const working = (await workingTask(team)).task_id;
    const sentBack = (await sendTask({ requester: worker, worker: requester })).task_id;
    expect(idsOf(await worker.listTasks())).toEqual([waiting, working, sentBack]);
    expect(idsOf(await worker.listTasks({ role: "worker" }))).toEqual([waiting, working]);
    expect(idsOf(await worker.listTasks({ role: "requester" }))).toEqual([sentBack]);
    expect(idsOf(await worker.listTasks({ status: "submitted" }))).toEqual([waiting, sentBack]);
    expect(idsOf(await worker.listTasks({ status: "submitted", role: "worker" }))).toEqual([waiting]);
  });

  test("lists hold summaries, without requests or results", async (team) => {
    const result = "r".repeat(8 * KiB);
    await Promise.all(
      Array.from({ length: 100 }, async () =>
        update(team.worker, await workingTask(team), "complete", { result }),
      ),
    );
    const { tasks, next_cursor } = await team.requester.listTasks();
    expect([tasks.length, next_cursor]).toEqual([100, null]);
    expect(tasks.filter((task) => "request" in task || "result" in task)).toEqual([]);
    expect(JSON.stringify(tasks).length).toBeLessThan(100 * KiB);
  });

  test("a task gives its newest 64 events, and older ones page", async (team) => {
    let task = await workingTask(team);
    while (task.revision < 70) task = await update(team.worker, task, "progress");
    const revisions = async (before_revision) =>
      (await team.requester.getTask({ task_id: task.task_id, before_revision })).events.map(
        ({ revision }) => revision,
      );
    expect(await revisions()).toEqual(Array.from({ length: 64 }, (_, index) => index + 7));
    expect(await revisions(7)).toEqual([1, 2, 3, 4, 5, 6]);
    expect(await revisions(1)).toEqual([]);
  });
});
