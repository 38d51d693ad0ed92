import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createClient, signIn } from "../../../src/client/index.ts";
import { DAY } from "../../../src/contract/limits.ts";
import { restore } from "../../../src/store/backups/backup.ts";
import { copyData } from "../../../src/store/backups/copy.ts";
import { engines, scratchDatabase, scratchFolder, startIntray } from "../../support/intray.ts";
import { decide, sendTask } from "../../support/tasks.ts";
import { key, login } from "./read.ts";
import { shapeOf, unpack } from "./samples.ts";

/** There are samples of each schema that has been released. */
const versions = [1];

const quietly = () => {};

describe.each(versions)("data of schema %i", (version) => {
  describe.each(engines)("on %s", (engine) => {
    test("reads as it did when it was written, and its work can go on", async () => {
      const { agents, read, expectWhole } = await unpack(engine, version);
      const { url } = await expectWhole();

      const requester = createClient({ url, token: agents.requester.token });
      const first = { title: "Café ☕", request: "before\u0000after", request_key: "first" };
      expect(await sendTask({ ...agents, requester }, first)).toMatchObject({ duplicate: true });
      const pending = read.agents[0].tasks.find(({ status }) => status === "awaiting_approval");
      expect(await decide(await signIn({ url, ...login }), pending, "approved")).toMatchObject({
        status: "working",
      });
    });

    test("keeps its results for good, and its pending approval over a weekend", async () => {
      const { place, clock, agents, read } = await unpack(engine, version);
      clock.step(3 * DAY);
      const intray = await startIntray({ ...place, clock });
      const requester = createClient({ url: intray.url, token: agents.requester.token });
      const statusOf = async (was) => {
        const { task_id } = read.agents[0].tasks.find(({ status }) => status === was);
        return (await requester.getTask({ task_id })).status;
      };
      expect(await statusOf("working")).toBe("working");
      for (let step = 0; step < 3; step++) await intray.advance(10 * DAY);
      expect(await Promise.all(["completed", "awaiting_approval", "submitted"].map(statusOf))).toEqual([
        "completed",
        "awaiting_approval",
        "expired",
      ]);
    });

    test("is migrated to the same tables as a new database has", async () => {
      const { place } = await unpack(engine, version);
      await startIntray(place);
      expect(await shapeOf(place)).toEqual(await shapeOf((await startIntray({ engine })).options));
    });
  });

  test.runIf(engines.includes("postgres")).each(engines)("restores from a backup into %s", async (engine) => {
    const { saved, expectWhole } = await unpack("postgres", version);
    const file = join(scratchFolder(), "backup.db");
    writeFileSync(file, saved("backup.db"));
    writeFileSync(`${file}.key`, key);
    const database = engine === "postgres" ? await scratchDatabase() : undefined;
    const place = { data: scratchFolder(), database };
    await restore(place, file, quietly);
    await expectWhole(place);
    expect(readFileSync(file).equals(saved("backup.db"))).toBe(true);
  });

  test.runIf(engines.includes("postgres"))("is copied from SQLite to PostgreSQL", async () => {
    const { place, expectWhole } = await unpack("sqlite", version);
    const database = await scratchDatabase();
    await copyData(place, database, quietly);
    await expectWhole({ ...place, database });
  });
});
