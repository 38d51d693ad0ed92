import { describe, expect, test } from "vitest";
import { DAY, SECOND } from "../../src/contract/limits.ts";
import { engines, team } from "../support/intray.ts";
import { complete, refusal, refused, reread, sendTask, update, workingTask } from "../support/tasks.ts";

/** Flips one bit of a stored value, and restarts the server so that it has no good copy in memory. */
async function flipBit(intray, table, column, key) {
  await intray.services.store.write(async ({ db }) => {
    const where = (row) => row.and(key);
    const row = await db.selectFrom(table).select(column).where(where).executeTakeFirstOrThrow();
    const bytes = Buffer.from(row[column]);
    bytes[0] ^= typeof row[column] === "string" ? 1 : 0;
    bytes[bytes.length - 1] ^= 1;
    const damaged = typeof row[column] === "string" ? bytes.toString() : bytes;
    await db
      .updateTable(table)
      .set({ [column]: damaged })
      .where(where)
      .execute();
  });
  await intray.restart();
}

function errorsIn({ log }) {
  return log.map((line) => JSON.parse(line)).filter(({ level }) => level >= 50);
}

const idsOf = ({ tasks }) => tasks.map(({ task_id }) => task_id);

describe.each(engines)("a damaged row on %s", (engine) => {
  const newTeam = () => team({ engine, expectsErrors: true });

  test("in a due task is named once, fails what waits for it, and stops nothing else", async () => {
    const people = await newTeam();
    const { intray, requester, worker } = people;
    const damaged = await workingTask(people, { lease_seconds: 10 });
    const dependent = await sendTask(people, { depends_on: [damaged.task_id] });
    const other = await workingTask(people, { lease_seconds: 20 });
    await flipBit(intray, "tasks", "record", { id: damaged.task_id });
    await intray.advance(30 * SECOND);

    expect((await reread(people, other)).status).toBe("interrupted");
    expect((await reread(people, dependent)).error).toMatchObject({
      message: expect.stringMatching("damaged"),
    });
    expect(idsOf(await worker.listTasks())).toEqual([dependent.task_id, other.task_id]);
    expect((await requester.readMessages()).history_lost).toBe(true);
    expect(await refused(reread(people, damaged))).toBe("task_damaged");
    const outsider = await intray.mailbox(await intray.person());
    expect(await refused(outsider.getTask({ task_id: damaged.task_id }))).toBe("task_not_found");
    await intray.advance(DAY);
    expect(errorsIn(intray)).toMatchObject([{ table: "tasks", key: [damaged.task_id] }]);
    expect((await fetch(`${intray.url}/healthz`)).status).toBe(200);

    const { task_id } = damaged;
    expect(await refused((await intray.person()).deleteTask({ task_id }))).toBe("task_not_found");
    await people.owner.deleteTask({ task_id });
    expect(await refused(reread(people, damaged))).toBe("task_not_found");
    expect((await people.owner.getAccount()).usage.tasks).toBe(2);
  });

  test("at the head of a queue is passed over, whether it is the record or the request", async () => {
    const people = await newTeam();
    const { intray, worker } = people;
    const [record, request, good] = [await sendTask(people), await sendTask(people), await sendTask(people)];
    await sendTask(people);
    await flipBit(intray, "tasks", "record", { id: record.task_id });
    await flipBit(intray, "contents", "content", { task_id: request.task_id });

    const claim = () => worker.claimTask({ request_key: "claim" });
    expect((await claim()).task.task_id).toBe(good.task_id);
    expect(await claim()).toMatchObject({ task: { task_id: good.task_id }, duplicate: true });
    expect(await reread(people, request)).toMatchObject({ damaged: true, error: { code: "damaged" } });
  });

  test("never passes for an empty result, and no dependent starts on it", async () => {
    const people = await newTeam();
    const first = await complete(people.worker, await workingTask(people));
    const dependent = await sendTask(people, { depends_on: [first.task_id] });
    await flipBit(people.intray, "contents", "content", { task_id: first.task_id, revision: 3 });
    expect(await reread(people, first)).toMatchObject({
      request: "Say what is missing.",
      result: expect.stringContaining("damaged"),
      damaged: true,
    });
    expect(await people.worker.claimTask()).toEqual({ task: null });
    expect((await reread(people, dependent)).error.code).toBe("damaged");
  });

  test("in a message or a history leaves the rest readable", async () => {
    const people = await newTeam();
    const { intray, requester, worker } = people;
    for (const text of ["one", "two"]) await requester.sendMessage({ recipient_id: worker.id, text });
    const { task_id } = await update(worker, await workingTask(people), "progress", { note: "Half" });
    await flipBit(intray, "messages", "text", { mailbox_id: worker.id, sequence: 1 });
    await flipBit(intray, "events", "note", { task_id, revision: 3 });
    await flipBit(intray, "events", "facts", { task_id, revision: 2 });

    const texts = (await worker.readMessages()).messages.map(({ text }) => text);
    expect(texts.slice(0, 2)).toEqual([expect.stringContaining("damaged"), "two"]);
    expect((await worker.getTask({ task_id })).events).toMatchObject([
      { revision: 1 },
      { revision: 3, note: expect.stringContaining("damaged") },
    ]);
    expect((await requester.readMessages()).messages).toHaveLength(1);
  });

  test("in an alert channel stops no task, and the channel can be removed", async () => {
    const people = await team({ engine, expectsErrors: true, allowWebhookOrigins: ["http://127.0.0.1:9"] });
    const { intray, owner } = people;
    const { channel_id } = await owner.addNtfyChannel({ url: "http://127.0.0.1:9/topic" });
    await flipBit(intray, "subscriptions", "settings", { id: channel_id });
    expect((await complete(people.worker, await workingTask(people))).status).toBe("completed");
    expect((await owner.listAlertChannels()).channels).toMatchObject([{ channel_id, label: "Damaged" }]);
    await owner.removeAlertChannel({ channel_id });
    expect((await refusal(owner.testAlertChannel({ channel_id }))).code).toBe("not_found");
  });
});
