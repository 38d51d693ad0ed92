import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { createClient, signIn } from "../../../src/client/index.ts";
import { DAY } from "../../../src/contract/limits.ts";
import { ownKeyFile } from "../../../src/store/keys.ts";
import { databaseFile } from "../../../src/store/store.ts";
import { restore } from "../../../src/store/upkeep/backup.ts";
import { TestClock } from "../../support/clock.ts";
import { engines, scratchDatabase, scratchFolder, startIntray } from "../../support/intray.ts";
import { decide, sendTask } from "../../support/tasks.ts";
import { lasting } from "../sample.ts";
import { key, login, readFolder } from "./read.ts";

/** There is a sample of each schema that has been released. */
const versions = [1];

/** The columns and indexes of every table. */
async function shapeOf({ services }) {
  const { rows } = await services.store.query(
    `select s.name, c.name part, c.type, c."notnull", c.pk from sqlite_schema s, pragma_table_info(s.name) c
      union select s.name, c.name, 'index', 0, c.seqno from sqlite_schema s, pragma_index_info(s.name) c
      order by 1, 2`,
    [],
  );
  return rows;
}

describe.each(versions)("a data folder of schema %i", (version) => {
  /** A copy of the folder, with the date set back to when it was written. */
  async function unpack() {
    const saved = (name) =>
      gunzipSync(readFileSync(join(import.meta.dirname, `schema-${version}/${name}.gz`)));
    const expected = JSON.parse(saved("expected.json").toString());
    const data = scratchFolder();
    writeFileSync(databaseFile(data), saved("intray.db"));
    writeFileSync(ownKeyFile(data), key);
    const clock = new TestClock();
    clock.step(expected.written_at - Date.now());
    for (const agent of expected.read.agents) agent.tasks = agent.tasks.map(lasting);
    return { ...expected, data, clock };
  }

  test("reads as it did when it was written, and its work can go on", async () => {
    const { data, clock, agents, read } = await unpack();
    const { url } = await startIntray({ data, clock });
    expect(await readFolder(url, agents)).toMatchObject(read);

    const requester = createClient({ url, token: agents.requester.token });
    const first = { title: "Café ☕", request: "before\u0000after", request_key: "first" };
    expect(await sendTask({ ...agents, requester }, first)).toMatchObject({ duplicate: true });
    const pending = read.agents[0].tasks.find(({ status }) => status === "awaiting_approval");
    expect(await decide(await signIn({ url, ...login }), pending, "approved")).toMatchObject({
      status: "working",
    });
  });

  test("keeps its results for good, and its pending approval over a weekend", async () => {
    const { data, clock, agents, read } = await unpack();
    clock.step(3 * DAY);
    const intray = await startIntray({ data, clock });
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

  test("is migrated to the same tables as a new one has", async () => {
    const { data } = await unpack();
    expect(await shapeOf(await startIntray({ data }))).toEqual(await shapeOf(await startIntray()));
  });

  test.runIf(engines.includes("postgres"))("restores into PostgreSQL", async () => {
    const { data, clock, agents, read } = await unpack();
    const place = { data, database: await scratchDatabase() };
    await restore(place, databaseFile(data), () => {});
    const { url } = await startIntray({ ...place, clock });
    expect(await readFolder(url, agents)).toMatchObject(read);
  });
});
