import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { MiB } from "../../src/contract/limits.ts";
import { emptyJournal, reclaimSpace } from "../../src/store/engines/sqlite-space.ts";
import { databaseFile } from "../../src/store/store.ts";
import { startIntray } from "../support/intray.ts";
import { unpack } from "./old-data/samples.ts";

const sizeOf = ({ options }) => statSync(databaseFile(options.data)).size;

async function fillAndDelete(intray) {
  const { store } = intray.services;
  const rows = Array.from({ length: 30 }, (_, revision) => ({
    task_id: "large",
    revision,
    content: Buffer.alloc(MiB),
  }));
  await store.write(({ insert }) => insert("contents", rows));
  await store.write(({ db }) => db.deleteFrom("contents").where("task_id", "=", "large").execute());
  expect(sizeOf(intray)).toBeGreaterThan(30 * MiB);
}

test.each([
  ["new", () => startIntray()],
  ["migrated", async () => startIntray((await unpack("sqlite")).place)],
])("the sweeper gives back the space of deleted rows in a %s SQLite database", async (_, start) => {
  const intray = await start();
  await fillAndDelete(intray);
  await intray.advance(0);
  expect(sizeOf(intray)).toBeLessThan(6 * MiB);
});

test("space is reclaimed a little at a time", async () => {
  const intray = await startIntray();
  await intray.services.sweeper.stop();
  await fillAndDelete(intray);
  const before = sizeOf(intray);
  await intray.services.store.write(reclaimSpace);
  await emptyJournal(intray.services.store);
  expect(sizeOf(intray)).toBeLessThan(before);
  expect(sizeOf(intray)).toBeGreaterThan(before - 5 * MiB);
});
