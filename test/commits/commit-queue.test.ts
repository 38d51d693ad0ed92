import { describe, expect, onTestFinished, test } from "vitest";
import { IntrayError, unavailable } from "../../src/contract/errors.ts";
import { MiB } from "../../src/contract/limits.ts";
import { batchLimits } from "../../src/store/commits/budget.ts";
import { CommitQueue } from "../../src/store/commits/commit-queue.ts";
import { openStore } from "../../src/store/store.ts";
import { engines, scratchDatabase, scratchFolder } from "../support/intray.ts";

const refusal = new IntrayError("forbidden", "No");

describe.each(engines)("the commit queue on %s", (engine) => {
  async function newQueue(beforeCommit = async () => {}) {
    const store = await openStore({
      data: scratchFolder(),
      database: engine === "postgres" ? await scratchDatabase() : undefined,
    });
    onTestFinished(store.close);
    const queue = new CommitQueue(store, { time: () => ({ now: 0, uptime: 0 }), beforeCommit });
    /** The names of the writes in each batch that committed. */
    const batches = new Map();
    return {
      batches: () => [...batches.values()],
      stored: async () =>
        (await store.db.selectFrom("contents").select("task_id").execute())
          .map(({ task_id }) => task_id)
          .sort(),
      /** A write that stores `rows` rows under its name, and then does `next`. */
      write: (name, { lane = "a", rows = 1, bytes = 1, next = async () => {} } = {}) =>
        queue.submit({
          lane,
          async run(batch) {
            const row = (_, revision) => ({ task_id: name, revision, content: Buffer.alloc(bytes) });
            await batch.transaction.insert("contents", Array.from({ length: rows }, row));
            batch.afterCommit(() => batches.set(batch, [...(batches.get(batch) ?? []), name]));
            await next(batch);
            return name;
          },
        }),
      queue,
    };
  }

  const outcomes = async (writes) =>
    (await Promise.allSettled(writes)).map(({ value, reason }) => value ?? reason);

  test("commits the writes that arrive together in one batch, which a refusal does not disturb", async () => {
    const { write, batches, queue } = await newQueue();
    const writes = [write("1"), queue.submit({ lane: "a", run: () => Promise.reject(refusal) }), write("2")];
    expect(await outcomes(writes)).toEqual(["1", refusal, "2"]);
    expect(batches()).toEqual([["1", "2"]]);
  });

  test.each([
    ["refuses after changing something", refusal],
    ["has a fault", new TypeError("Broken")],
  ])("undoes a write that %s, and commits the others once", async (_, error) => {
    const { write, batches, stored } = await newQueue();
    const writes = [write("1"), write("2", { next: () => Promise.reject(error) }), write("3")];
    expect(await outcomes(writes)).toEqual(["1", error, "3"]);
    expect(await stored()).toEqual(["1", "3"]);
    expect(batches().flat()).toEqual(["1", "3"]);
  });

  test("fails only the write whose consequences are refused", async () => {
    const { write, stored } = await newQueue(async ({ transaction: { db } }) => {
      if (await db.selectFrom("contents").selectAll().where("task_id", "=", "2").executeTakeFirst())
        throw refusal;
    });
    expect(await outcomes(["1", "2", "3", "4"].map((name) => write(name)))).toEqual(["1", refusal, "3", "4"]);
    expect(await stored()).toEqual(["1", "3", "4"]);
  });

  test("in an outage, answers no write as done and has no effect", async () => {
    const outage = unavailable("The disk is full.");
    const { write, stored, batches, queue } = await newQueue(() => Promise.reject(outage));
    expect(await outcomes([write("1"), write("2")])).toEqual([outage, outage]);
    expect([await stored(), batches(), queue.outages]).toEqual([[], [], 1]);
  });

  const roundTrips =
    (count) =>
    async ({ transaction }) => {
      for (let trip = 1; trip < count; trip++) await transaction.query("select 1", []);
    };

  test.each([
    ["rows", { rows: batchLimits.rows / 2 }],
    ["bytes", { bytes: batchLimits.bytes / 2 }],
    ["round trips", { next: roundTrips(batchLimits.roundTrips[engine] / 2) }],
  ])("ends a batch at its limit of %s, and keeps the order", async (_, half) => {
    const { write, batches } = await newQueue();
    await Promise.all(["1", "2", "3", "4", "5"].map((name) => write(name, half)));
    expect(batches()).toEqual([["1", "2"], ["3", "4"], ["5"]]);
  });

  test("lets a quiet lane into the next batch, however long another's backlog is", async () => {
    const { write, batches } = await newQueue();
    let quiet: Promise<unknown>;
    const backlog = Array.from({ length: 20 }, (_, index) =>
      write(`busy ${index}`, {
        bytes: 4 * MiB,
        async next() {
          if (index === 2) quiet = write("quiet", { lane: "b" });
        },
      }),
    );
    await Promise.all(backlog);
    await quiet;
    expect(batches().slice(2, 4)).toEqual([["busy 2"], ["quiet", "busy 3"]]);
  });
});
