import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openStore } from "../../src/store/store.ts";
import { cliJson, runCli } from "../support/cli.ts";
import { engines, scratchDatabase, scratchFolder, team } from "../support/intray.ts";
import { runSql } from "./old-data/samples.ts";
import { fill, flagsOf } from "./sample.ts";

const damagedTables = [
  { name: "tasks", key: ["id"], sealed: "record" },
  { name: "contents", key: ["task_id", "revision"], sealed: "content" },
  { name: "messages", key: ["mailbox_id", "sequence"], sealed: "text" },
  { name: "file_chunks", key: ["file_id", "position"], sealed: "bytes" },
];

/** A stopped server's data, with one bit flipped in a row of each of those tables. */
async function damagedData(engine) {
  const people = await team({ engine });
  await fill(people, { fileBytes: 100 });
  await people.intray.stop();
  const store = await openStore(people.intray.options);
  const damaged = [];
  for (const { name, key, sealed } of damagedTables) {
    const row = await store.db
      .selectFrom(name)
      .select([...key, sealed])
      .where(sealed, "is not", null)
      .executeTakeFirst();
    row[sealed][20] ^= 1;
    await store.write(({ update }) => update(name, [row]));
    const label = `row ${key.map((column) => row[column]).join(":")} of ${name}`;
    damaged.push({ name, sealed, label, id: row.id, bytes: Buffer.from(row[sealed]) });
  }
  await store.close();
  return { ...people, place: people.intray.options, damaged };
}

async function expectKept(place, damaged) {
  for (const { name, sealed, bytes } of damaged) {
    const rows = await runSql(place, `select ${sealed} from ${name} where ${sealed} is not null`);
    expect(rows.filter((row) => bytes.equals(row[sealed]))).toHaveLength(1);
  }
}

async function expectNamed(args, place, damaged) {
  const { status, stderr } = await runCli(["admin", ...args, ...flagsOf(place)]);
  expect(status, stderr).toBe(0);
  for (const { label } of damaged) expect(stderr).toContain(label);
}

describe.each(engines)("on %s", (engine) => {
  test("doctor names every damaged row, and says what to do", async () => {
    const { place, damaged } = await damagedData(engine);
    const { status, stdout } = await runCli(["doctor", ...flagsOf(place)]);
    expect(status).toBe(1);
    expect(stdout.match(/row \S+ of \w+/g).sort()).toEqual(damaged.map(({ label }) => label).sort());
    expect(stdout).toContain("restore a backup from before the damage");
  });

  test("removing an account names a damaged task, keeps it, and erases the rest", async () => {
    const { place, damaged, owner } = await damagedData(engine);
    const [task] = damaged;
    const command = ["admin", "account", "remove", "--yes", "--email", owner.email, ...flagsOf(place)];
    expect(await cliJson(command)).toMatchObject({ tasks_damaged: [task.id] });
    expect(await runSql(place, "select id from tasks union all select id from accounts")).toEqual([
      { id: task.id },
    ]);
    await expectKept(place, [task]);
  });

  test("a rotation, a backup, a restore and a copy each name the damaged rows, keep them and go on", async () => {
    const { place, damaged } = await damagedData(engine);
    await expectNamed(["rotate-key"], place, damaged);
    const file = join(scratchFolder(), "backup.db");
    await expectNamed(["backup", file], place, damaged);
    const restored = { data: scratchFolder(), database: undefined };
    await expectNamed(["restore", file], restored, damaged);
    await expectKept(restored, damaged);

    if (engine !== "postgres") return;
    const database = await scratchDatabase();
    await expectNamed(["copy", "--to", database], restored, damaged);
    await expectKept({ ...restored, database }, damaged);
  });
});
