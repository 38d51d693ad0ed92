import { expect, test } from "vitest";
import { limits, SECOND } from "../../src/contract/limits.ts";
import { complete, notifications, refused, reread, sendTask, update, workingTask } from "../support/tasks.ts";
import { onEachEngine, pairOf, waiters } from "./support/shared-server.ts";

function say(worker, { task_id }, texts, fields = {}) {
  return worker.appendLog({ task_id, entries: texts.map((text) => ({ kind: "message", text })), ...fields });
}

async function wholeLog(reader, { task_id }) {
  const entries = [];
  for (let after_sequence = 0; ; ) {
    const page = await reader.readLog({ task_id, after_sequence });
    entries.push(...page.entries);
    if (page.next_sequence === page.last_sequence) return entries;
    after_sequence = page.next_sequence;
  }
}

const textsOf = (entries) => entries.map(({ text }) => text);

onEachEngine(() => {
  test("a log keeps its entries in order, once each, with no revision and no notification", async (team) => {
    const { owner, requester, worker } = team;
    const task = await workingTask(team);
    const { task_id } = task;
    const first = () => say(worker, task, ["one", "two"], { request_key: "first" });
    expect(await first()).toEqual({ next_sequence: 2, duplicate: false });
    await worker.appendLog({
      task_id,
      entries: [{ kind: "command", text: "npm test", step: "1", status: "failed" }],
    });
    expect(await first()).toEqual({ next_sequence: 2, duplicate: true });
    expect(await refused(say(worker, task, ["other"], { request_key: "first" }))).toBe(
      "idempotency_conflict",
    );

    expect((await owner.readLog({ task_id, after_sequence: 1 })).entries).toMatchObject([
      { sequence: 2, kind: "message", text: "two", attempt: 1 },
      { sequence: 3, kind: "command", text: "npm test", step: "1", status: "failed" },
    ]);
    expect((await reread(team, task)).revision).toBe(2);
    expect(await notifications(requester)).toHaveLength(1);
  });

  test("only the worker writes it, and only the worker's account reads it", async ({
    intray,
    owner,
    neighbour,
  }) => {
    const team = await pairOf(intray, neighbour, owner);
    const task = await workingTask(team);
    const { task_id } = task;
    await say(team.worker, task, ["cat ~/notes.txt"]);
    for (const reader of [owner, team.worker]) expect(await wholeLog(reader, task)).toHaveLength(1);
    for (const other of [neighbour, team.requester])
      expect(await refused(other.readLog({ task_id }))).toBe("forbidden");
    expect(await refused((await intray.mailbox(owner)).readLog({ task_id }))).toBe("task_not_found");
    expect(await refused(say(team.requester, task, ["Forged"]))).toBe("forbidden");
    expect((await neighbour.listLogLines()).lines).toEqual([]);
  });

  test("waiting readers get a new line at once, and a finished task leaves the list of lines", async (team) => {
    const { intray, owner, worker } = team;
    const task = await workingTask(team);
    const { task_id } = task;
    const { cursor } = await owner.listLogLines();
    const waits = [
      owner.readLog({ task_id, wait_seconds: 50 }),
      owner.listLogLines({ after: cursor, wait_seconds: 50 }),
    ];
    await waiters(intray, 2);
    await worker.appendLog({
      task_id,
      entries: [
        { kind: "command", text: "npm test \\\n --watch" },
        { kind: "output", text: "ok" },
      ],
    });
    const [page, { lines }] = await Promise.all(waits);
    expect(page.entries).toHaveLength(2);
    expect(lines).toContainEqual({ task_id, kind: "command", text: "npm test \\" });

    await complete(worker, task);
    await say(worker, task, ["Sent after an outage"]);
    expect(await wholeLog(owner, task)).toHaveLength(3);
    expect((await owner.listLogLines()).lines.map((line) => line.task_id)).not.toContain(task_id);
  });

  test("an earlier attempt can no longer write", async (team) => {
    const task = await update(team.worker, await sendTask(team, { max_attempts: 2 }), "start", {
      lease_seconds: 5,
    });
    await team.intray.advance(10 * SECOND);
    await team.worker.claimTask();
    expect(await refused(say(team.worker, task, ["Old"], { attempt: 1 }))).toBe("stale_attempt");
    await say(team.worker, task, ["New"], { attempt: 2 });
    expect(await wholeLog(team.owner, task)).toMatchObject([{ text: "New", attempt: 2 }]);
  });

  test("a long log keeps its start and its end, says what is missing, and goes with its task", async ({
    intray,
  }) => {
    const owner = await intray.person();
    const team = await pairOf(intray, owner, owner);
    const task = await workingTask(team);
    const texts = Array.from({ length: 600 }, (_, index) => String(index).padEnd(10_000, "."));
    for (let start = 0; start < texts.length; start += 20)
      await say(team.worker, task, texts.slice(start, start + 20));

    const entries = await wholeLog(owner, task);
    const gap = entries.findIndex(({ omitted }) => omitted);
    expect(gap).toBeGreaterThan(100);
    expect(textsOf(entries.slice(0, gap))).toEqual(texts.slice(0, gap));
    expect(textsOf(entries.slice(gap + 1))).toEqual(texts.slice(gap + entries[gap].omitted));
    const { file_bytes } = (await owner.getAccount()).usage;
    expect(file_bytes).toBeGreaterThan(limits.logEndBytes);
    expect(file_bytes).toBeLessThan(1.1 * (limits.logStartBytes + limits.logEndBytes));

    await owner.deleteTask({ task_id: (await complete(team.worker, task)).task_id });
    expect((await owner.getAccount()).usage.file_bytes).toBe(0);
    const chunks = intray.services.store.db.selectFrom("log_chunks").select("sequence");
    expect(await chunks.where("task_id", "=", task.task_id).execute()).toEqual([]);
  });
});
