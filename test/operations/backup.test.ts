import { existsSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createClient, signIn } from "../../src/client/index.ts";
import { backUp, restore } from "../../src/store/backups/backup.ts";
import { copyData } from "../../src/store/backups/copy.ts";
import { newKey } from "../../src/store/encryption/vault.ts";
import { readPage, sealedTables } from "../../src/store/schema/pages.ts";
import { cliFailure, cliJson } from "../support/cli.ts";
import { engines, scratchDatabase, scratchFolder, startIntray, team } from "../support/intray.ts";
import { sendTask, update, workingTask } from "../support/tasks.ts";
import { fill, flagsOf, readAll } from "./sample.ts";

const quietly = () => {};

async function emptyPlace(engine = "sqlite") {
  const database = engine === "postgres" ? await scratchDatabase() : undefined;
  return { data: join(scratchFolder(), "data"), database };
}

/** A stopped server's backup. */
async function backedUp(options = {}) {
  const people = await team(options);
  await fill(people);
  const before = await readAll(people.intray.url, people);
  await people.intray.stop();
  const file = join(scratchFolder(), "backup.db");
  await backUp(people.intray.options, file, quietly);
  return { ...people, before, file };
}

describe.each(engines)("a backup from %s", (engine) => {
  test("restores, by the command line, to the same tasks, tokens, keys and password", async () => {
    const people = await team({ engine });
    const { intray, owner, requester, worker } = people;
    await fill(people);
    const file = join(scratchFolder(), "new folder", "backup.db");
    expect(await cliJson(["admin", "backup", file, ...flagsOf(intray.options)])).toMatchObject({
      file,
      key_file: `${file}.key`,
    });
    expect(readdirSync(join(file, ".."))).toEqual(["backup.db", "backup.db.key"]);
    for (const made of [file, `${file}.key`]) expect(statSync(made).mode & 0o077).toBe(0);
    for (const secret of ["A private word", "Drop the table", requester.token]) {
      expect(readFileSync(file).includes(secret)).toBe(false);
    }

    const place = await emptyPlace(engines.find((other) => other !== engine));
    await cliJson(["admin", "restore", file, ...flagsOf(place)]);
    const { url } = await startIntray(place);
    expect(await readAll(url, people)).toEqual(await readAll(intray.url, people));
    const again = { requester: createClient({ url, token: requester.token }), worker };
    expect(
      await sendTask(again, { title: "Café ☕", request: "before\u0000after", request_key: "first" }),
    ).toMatchObject({ duplicate: true });
    expect(await (await signIn({ ...owner, url })).getAccount()).toEqual(await owner.getAccount());
  });

  test("shows one instant, though the server commits between its pages", async () => {
    const people = await team({ engine });
    await fill(people);
    const file = join(scratchFolder(), "backup.db");
    let copying = true;
    const busy = Array.from({ length: 4 }, async () => {
      while (copying) await update(people.worker, await workingTask(people), "complete", { result: "Done" });
    });
    await cliJson(["admin", "backup", file, ...flagsOf(people.intray.options)]);
    copying = false;
    await Promise.all(busy);

    const place = await emptyPlace();
    await restore(place, file, quietly);
    const { store } = (await startIntray(place)).services;
    const { rows } = await store.query(
      `select (select count(*) from tasks) tasks, (select tasks from usage) counted,
        (select count(*) from events where revision = 1) created, (select count(*) from events) events,
        (select count(distinct task_id || revision) from messages) notified`,
      [],
    );
    const [{ tasks, counted, created, events, notified }] = rows;
    expect(tasks).toBeGreaterThan(4);
    expect({ counted, created, notified }).toEqual({ counted: tasks, created: tasks, notified: events });
  });
});

test("a reader whose cursor is ahead of the backup misses nothing that is sent after a restore", async () => {
  const { intray, file, ...agents } = await backedUp();
  const [requester, worker] = [agents.requester, agents.worker].map(({ id, token }) => ({
    ...createClient({ url: intray.url, token }),
    id,
  }));
  await intray.restart();
  await requester.sendMessage({ recipient_id: worker.id, text: "Lost with the disk" });
  const { next_sequence } = await worker.readMessages();

  const place = await emptyPlace();
  await restore(place, file, quietly);
  await intray.restart(place);
  for (const text of ["One", "Two"]) await requester.sendMessage({ recipient_id: worker.id, text });
  expect(await worker.readMessages({ after_sequence: next_sequence })).toMatchObject({
    messages: [{ text: "One" }, { text: "Two" }],
    history_lost: true,
  });
});

test("a key that the operator supplies is never written down, and is needed to restore", async () => {
  const key = newKey();
  const people = await backedUp({ key });
  const { file, before } = people;
  expect(existsSync(`${file}.key`)).toBe(false);
  const place = await emptyPlace();
  await expect(restore(place, file, quietly)).rejects.toThrow("its key is missing");
  await expect(restore({ ...place, key: newKey() }, file, quietly)).rejects.toThrow("is not the one");
  await restore({ ...place, key }, file, quietly);
  expect(existsSync(join(place.data, "intray.key"))).toBe(false);
  expect(await readAll((await startIntray({ ...place, key })).url, people)).toEqual(before);
});

test("restoring where a server has only been started keeps the key that is there", async () => {
  const people = await backedUp();
  const fresh = await startIntray();
  await expect(restore(fresh.options, people.file, quietly)).rejects.toThrow("Stop every server");
  await fresh.stop();
  const keyFile = join(fresh.options.data, "intray.key");
  const key = readFileSync(keyFile, "utf8");
  await restore(fresh.options, people.file, quietly);
  await fresh.restart();
  expect(readFileSync(keyFile, "utf8")).toBe(key);
  expect(await readAll(fresh.url, people)).toEqual(people.before);
});

test("nothing that exists is overwritten, and a mistyped folder gives no empty backup", async () => {
  const { intray, file } = await backedUp();
  await expect(backUp(intray.options, file, quietly)).rejects.toThrow("exists already");
  await expect(restore(intray.options, file, quietly)).rejects.toThrow("already holds accounts");
  expect(await cliFailure(["admin", "backup", "x.db", "--data", "typo"])).toContain(
    "There is no Intray data in",
  );
});

test("a file that is not a whole backup is refused, and the good one still goes in afterwards", async () => {
  const people = await backedUp();
  const { file } = people;
  const whole = readFileSync(file);
  const place = await emptyPlace();
  renameSync(file, `${file}.good`);
  for (const broken of [whole.subarray(0, whole.length >> 1), "", "Not a database at all, only some text"]) {
    writeFileSync(file, broken);
    await expect(restore(place, file, quietly)).rejects.toThrow(`${file} is not a whole Intray backup`);
  }

  renameSync(`${file}.good`, file);
  await restore(place, file, quietly);
  expect(await readAll((await startIntray(place)).url, people)).toEqual(people.before);
});

test("large rows are read a few at a time, and none is skipped", async () => {
  const people = await team();
  const result = "x".repeat(250_000);
  for (let count = 0; count < 20; count++) {
    await update(people.worker, await workingTask(people), "complete", { result });
  }
  const { store } = people.intray.services;
  const contents = sealedTables.find(({ name }) => name === "contents");
  const first = await readPage(store, contents);
  const second = await readPage(store, contents, first.at(-1));
  expect([first.length, second.length]).toEqual([34, 6]);
});

test.runIf(engines.includes("postgres"))(
  "copy moves a stopped server to PostgreSQL, cursors and all",
  async () => {
    const people = await team();
    const { intray, owner, requester, worker } = people;
    await fill(people);
    const before = await readAll(intray.url, people);
    const database = await scratchDatabase();
    const command = ["admin", "copy", "--to", database, ...flagsOf(intray.options)];
    expect(await cliFailure(command)).toContain("Stop every server before you copy its data");

    await intray.stop();
    const squatter = await startIntray({ database });
    await expect(copyData(intray.options, database, quietly)).rejects.toThrow("before you copy into it");
    await squatter.stop();
    await cliJson(command);
    await expect(copyData(intray.options, database, quietly)).rejects.toThrow("already holds accounts");

    await intray.restart({ database });
    expect(await readAll(intray.url, people)).toEqual(before);
    expect(await owner.getAccount()).toMatchObject({ usage: { tasks: before[0].tasks.length } });
    await requester.sendMessage({ recipient_id: worker.id, text: "Next" });
    expect(await worker.readMessages({ after_sequence: before[1].inbox.next_sequence })).toMatchObject({
      messages: [{ text: "Next" }],
      history_lost: false,
    });
  },
);
