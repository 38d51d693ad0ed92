import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { nextKeyFile, ownKeyFile, writeKeyFile } from "../../src/store/encryption/keys.ts";
import { rotateKey } from "../../src/store/encryption/rotation.ts";
import { newKey } from "../../src/store/encryption/vault.ts";
import { openEngine } from "../../src/store/location.ts";
import { writeMeta } from "../../src/store/meta.ts";
import { storedVersion } from "../../src/store/migrations/index.ts";
import { placeOf, readPage, sealedTables } from "../../src/store/schema/pages.ts";
import { schemaVersion } from "../../src/store/schema/version.ts";
import { cliJson } from "../support/cli.ts";
import { engines, team } from "../support/intray.ts";
import { sendTask } from "../support/tasks.ts";
import { fill, flagsOf, readAll } from "./sample.ts";

const quietly = () => {};

function crash() {
  throw new Error("Cut short");
}

async function filled(options) {
  const people = await team(options);
  await fill(people);
  const before = await readAll(people.intray.url, people);
  const expectUnchanged = async (changes = {}) => {
    await people.intray.restart(changes);
    expect(await readAll(people.intray.url, people)).toEqual(before);
  };
  return { ...people, expectUnchanged };
}

async function sealedRows({ services }) {
  const pages = sealedTables.map(async (table) =>
    (await readPage(services.store, table)).map((row) => ({ table, row, sealed: row[table.sealed] })),
  );
  return (await Promise.all(pages)).flat().filter(({ sealed }) => sealed);
}

describe.each(engines)("on %s", (engine) => {
  test("a missing or wrong key is refused, and no new one is made", async () => {
    const { intray, expectUnchanged } = await filled({ engine });
    const file = ownKeyFile(intray.options.data);
    await expect(intray.restart({ key: newKey() })).rejects.toThrow("The key in INTRAY_KEY is not the one");
    await expect(intray.restart({ key: "secret" })).rejects.toThrow("32 bytes in base64");
    await expect(intray.restart({ keyFile: `${file}.typo` })).rejects.toThrow("does not exist");
    renameSync(file, `${file}.away`);
    await expect(intray.restart()).rejects.toThrow("its key is missing");
    expect(existsSync(file)).toBe(false);
    await expectUnchanged({ keyFile: `${file}.away` });
  });

  test("data from a newer version is refused and left alone", async () => {
    const { intray } = await team({ engine });
    const newer = schemaVersion + 1;
    await intray.services.store.write((transaction) => writeMeta(transaction, "schema_version", `${newer}`));
    await expect(intray.restart()).rejects.toThrow(`written by a newer Intray (schema ${newer}`);
    const database = await openEngine(intray.options);
    expect(await storedVersion(database).finally(database.close)).toBe(newer);
  });

  test("rotation leaves nothing that the old keys open, and everything that callers hold", async () => {
    const people = await filled({ engine });
    const { intray, owner, expectUnchanged } = people;
    const { data } = intray.options;
    const [oldKey, oldVault] = [readFileSync(ownKeyFile(data), "utf8"), intray.services.store.vault];
    oldVault.onDamage = undefined;
    const oldRows = await sealedRows(intray);
    await expect(rotateKey(intray.options, undefined, quietly)).rejects.toThrow("Stop every server");

    await intray.stop();
    await cliJson(["admin", "rotate-key", ...flagsOf(intray.options)]);
    for (const file of readdirSync(data)) {
      const bytes = readFileSync(join(data, file));
      expect(oldRows.filter(({ sealed }) => bytes.includes(sealed.subarray(0, 24)))).toEqual([]);
    }
    await expect(intray.restart({ key: oldKey })).rejects.toThrow("is not the one");
    await expectUnchanged();
    const rows = await sealedRows(intray);
    expect(rows).toHaveLength(oldRows.length);
    for (const { table, row, sealed } of rows)
      expect(() => oldVault.openBytes(placeOf(table, row), sealed)).toThrow("cannot be opened");
    expect(await owner.getAccount()).toMatchObject({ email: owner.email });
    expect(
      await sendTask(people, { title: "Café ☕", request: "before\u0000after", request_key: "first" }),
    ).toMatchObject({ duplicate: true });
  });

  test("a rotation of a supplied key that is cut short loses nothing, and can be repeated", async () => {
    const { intray, expectUnchanged } = await filled({ engine, key: newKey() });
    const keyFile = join(intray.folder, "new.key");
    await intray.stop();
    await expect(rotateKey(intray.options, undefined, quietly)).rejects.toThrow("--new-key-file");
    await expect(rotateKey(intray.options, keyFile, crash)).rejects.toThrow("Cut short");
    await expectUnchanged({ key: undefined, keyFile });

    await intray.stop();
    await rotateKey(intray.options, keyFile, quietly);
    await expectUnchanged({ key: undefined, keyFile });
    expect(new Set((await sealedRows(intray)).map(({ sealed }) => sealed[0]))).toEqual(new Set([2]));
  });
});

test("the server starts from each state in which a crash can leave the key files", async () => {
  const { intray, expectUnchanged } = await filled({});
  const [own, next] = [ownKeyFile(intray.options.data), nextKeyFile(intray.options.data)];
  const oldKey = readFileSync(own);

  // Before the commit.
  writeKeyFile(next, newKey());
  await expectUnchanged();
  expect(readFileSync(own)).toEqual(oldKey);

  await intray.stop();
  await rotateKey(intray.options, undefined, quietly);
  // After the commit, and then between the two renames.
  for (const leaveOld of [() => writeFileSync(own, oldKey), () => rmSync(own, { force: true })]) {
    renameSync(own, next);
    leaveOld();
    await expectUnchanged();
    expect([existsSync(own), existsSync(next)]).toEqual([true, false]);
  }
});

test("a key file may be saved with a byte-order mark, CRLF or as UTF-16", async () => {
  const key = newKey();
  const { intray, expectUnchanged } = await filled({ key });
  const keyFile = join(intray.folder, "saved.key");
  for (const bytes of [`\ufeff${key}\r\n`, Buffer.from(`\ufeff${key}\r\n`, "utf16le"), ` ${key}`]) {
    writeFileSync(keyFile, bytes);
    await expectUnchanged({ key: undefined, keyFile });
  }
});
