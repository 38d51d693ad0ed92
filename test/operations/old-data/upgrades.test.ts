import { existsSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { restore } from "../../../src/store/backups/backup.ts";
import { newKey } from "../../../src/store/encryption/vault.ts";
import { lockFolder } from "../../../src/store/engines/sqlite.ts";
import { copyBeforeUpgrade, openEngine } from "../../../src/store/location.ts";
import { withoutForeignKeys } from "../../../src/store/migrations/foreign-keys.ts";
import { Migration } from "../../../src/store/migrations/migration.ts";
import { schemaVersion } from "../../../src/store/schema/version.ts";
import { databaseFile, openStore, secretFiles, versionOfData } from "../../../src/store/store.ts";
import { cliFailure, runCli, serveCli, startCli } from "../../support/cli.ts";
import { engines, scratchDatabase, scratchFolder, startIntray, team } from "../../support/intray.ts";
import { queryPostgres } from "../../support/postgres.ts";
import { refusal, sendTask } from "../../support/tasks.ts";
import { flagsOf } from "../sample.ts";
import { runSql, shapeOf, unpack } from "./samples.ts";

const patiently = { timeout: 30_000 };
const listAccounts = (place) => ["admin", "account", "list", ...flagsOf(place)];

async function session(database, statements) {
  const client = new pg.Client(database);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(statements);
  return client;
}

/** Holds the lock that a running server of schema 1 holds. Gives the function that lets go. */
async function actAsOldServer({ data, database }) {
  if (!database) return lockFolder(join(data, "server.lock"));
  const client = await session(database, "select pg_advisory_lock_shared(1768846450)");
  return () => client.query("select pg_advisory_unlock_all()");
}

/** Makes a migration stall at its last statement, which raises the version. */
async function stallMigration(place) {
  const { data, database } = place;
  if (database) {
    const client = await session(
      database,
      "begin; select from meta where name = 'schema_version' for update",
    );
    const blocked = `select 1 from pg_stat_activity
      where datname = current_database() and wait_event = 'transactionid'`;
    return {
      reached: () => expect.poll(() => queryPostgres(database, blocked), patiently).toHaveLength(1),
      release: () => client.query("rollback"),
    };
  }
  // The ballast overflows SQLite's cache, so that the unfinished transaction is in the journal on disk.
  await runSql(
    place,
    "create table ballast (bytes)",
    "create view endless as with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n",
    `create trigger stall before update on meta when new.name = 'schema_version' begin
      insert into ballast values (zeroblob(30000000)); select * from endless; end`,
  );
  const journalSize = () => statSync(`${databaseFile(data)}-wal`, { throwIfNoEntry: false })?.size ?? 0;
  return {
    reached: () => expect.poll(journalSize, patiently).toBeGreaterThan(5_000_000),
    release: () => runSql(place, "drop trigger stall", "drop view endless", "drop table ballast"),
  };
}

/** Runs a made-up step as a migration would, on a stopped server's data. Gives the damaged rows. */
async function runStep({ options, services }, step) {
  const engine = await openEngine(options, "migration");
  const run = async (transaction) => {
    const migration = new Migration(transaction, services.store.vault);
    await withoutForeignKeys(transaction, () => step(migration));
    return migration.damaged;
  };
  return engine.write(run).finally(engine.close);
}

describe.each(engines)("on %s", (engine) => {
  test("nothing migrates under an older server, or with the wrong key", async () => {
    const { place, expectWhole } = await unpack(engine);
    const stop = await actAsOldServer(place);
    expect(await cliFailure(listAccounts(place))).toContain("an older Intray is still using it");
    await expect(startIntray(place)).rejects.toThrow(/older Intray is still using|already using/);
    await stop();
    await expect(startIntray({ ...place, key: newKey() })).rejects.toThrow("is not the one");
    expect(await versionOfData(place)).toBe(1);
    await expectWhole();
  });

  test("a migration that is killed leaves the data as it was, and the next start finishes it", async () => {
    const { place, expectWhole } = await unpack(engine);
    const before = await shapeOf(place);
    const { reached, release } = await stallMigration(place);
    const command = startCli(listAccounts(place));
    await reached();
    await command.stop("SIGKILL");
    await release();
    expect(await versionOfData(place)).toBe(1);
    expect(await shapeOf(place)).toEqual(before);
    await expectWhole();
  });

  test("a damaged row does not stop a migration, and keeps its bytes", async () => {
    const { place } = await unpack(engine);
    const noise = engine === "sqlite" ? "x'00ff'" : "'\\x00ff'";
    await runSql(place, `update tasks set record = ${noise} where id = (select min(id) from tasks)`);
    const told = [];
    await (await openStore({ ...place, notify: (message) => told.push(message) })).close();
    expect(told.join()).toMatch(/The row \w+ of tasks is damaged/);
    expect(await versionOfData(place)).toBe(schemaVersion);
    expect(await runSql(place, `select id from tasks where record = ${noise}`)).toHaveLength(1);
  });

  test("a step can rebuild a table that others refer to, but cannot leave a row that refers to nothing", async () => {
    const { intray, requester, worker } = await team({ engine });
    await intray.stop();
    const before = await shapeOf(intray.options);
    const sql =
      (...statements) =>
      async ({ transaction }) => {
        for (const statement of statements) await transaction.query(statement, []);
      };
    await expect(runStep(intray, sql("delete from mailboxes"))).rejects.toThrow(/violates.* foreign key/);
    await runStep(
      intray,
      sql(
        "create table saved as select * from mailboxes",
        "delete from mailboxes",
        "insert into mailboxes select * from saved",
        "drop table saved",
      ),
    );
    expect(await shapeOf(intray.options)).toEqual(before);
    await intray.restart();
    expect(await sendTask({ requester, worker })).toMatchObject({ status: "submitted" });
  });

  test("a step rewrites sealed records across pages, and passes over a damaged one", async () => {
    const { intray } = await team({ engine, expectsErrors: true });
    const { store } = intray.services;
    const rows = Array.from({ length: 600 }, (_, revision) => ({
      task_id: "task",
      revision,
      content: store.vault.seal(["contents", "task", revision === 7 ? 8 : revision], { count: revision }),
    }));
    await store.write(({ insert }) => insert("contents", rows));
    await intray.stop();

    const contents = { name: "contents", key: ["task_id", "revision"], sealed: "content" };
    const damaged = await runStep(intray, (migration) =>
      migration.rewriteRecords(contents, ({ count }) => ({ record: { doubled: 2 * count } })),
    );
    expect(damaged).toMatchObject([{ table: "contents", key: ["task", 7] }]);
    for (const { revision, content } of await runSql(intray.options, "select * from contents")) {
      if (revision === 7) expect(Buffer.from(content)).toEqual(rows[7].content);
      else
        expect(store.vault.open(["contents", "task", revision], content)).toEqual({ doubled: 2 * revision });
    }
  });

  const raiseVersion = `update meta set value = '${schemaVersion + 1}' where name = 'schema_version'`;

  test.each([
    ["the version rises", raiseVersion, "A newer Intray"],
    ["the key changes", "update meta set value = 'another' where name = 'keyring'", "key has been changed"],
  ])("a server stops writing when %s under it", async (_, change, reason) => {
    const people = await team({ engine });
    await runSql(people.intray.options, change);
    for (const _ of ["first", "second"]) {
      expect(await refusal(sendTask(people))).toMatchObject({
        code: "unavailable",
        message: expect.stringContaining(reason),
      });
    }
    expect(await runSql(people.intray.options, "select id from tasks")).toEqual([]);
  });

  test("`serve` then exits, and says why", async () => {
    const place = {
      data: scratchFolder(),
      database: engine === "postgres" ? await scratchDatabase() : undefined,
    };
    const server = await serveCli(flagsOf(place));
    await runSql(place, raiseVersion);
    expect(await server.exited).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("Upgrade this one"),
    });
  });
});

describe("the copy of a SQLite database", () => {
  test("is private, is named to the operator, and holds the data as it was", async () => {
    const { place, expectWhole } = await unpack("sqlite");
    const before = await shapeOf(place);
    const copy = copyBeforeUpgrade(place.data, 1);
    expect(await runCli(listAccounts(place))).toMatchObject({
      status: 0,
      stderr: expect.stringContaining(copy),
    });
    expect(statSync(copy).mode & 0o077).toBe(0);
    expect(secretFiles(place)).toContain(copy);

    const back = { data: scratchFolder(), keyFile: join(place.data, "intray.key") };
    renameSync(copy, databaseFile(back.data));
    expect(await shapeOf(back)).toEqual(before);
    await expectWhole(back);
  });

  test("must be saved before anything is migrated", async () => {
    const { place, expectWhole } = await unpack("sqlite");
    const inTheWay = copyBeforeUpgrade(place.data, 1);
    mkdirSync(inTheWay);
    await expect(startIntray(place)).rejects.toThrow("Could not save a copy");
    expect(await versionOfData(place)).toBe(1);
    rmSync(inTheWay, { recursive: true });
    await expectWhole();
  });

  test("is removed again if the migration fails", async () => {
    const { place } = await unpack("sqlite");
    await runSql(
      place,
      "create trigger fail before update on meta begin select raise(abort, 'No room'); end",
    );
    await expect(startIntray(place)).rejects.toThrow(
      "Could not upgrade the data, which is as it was: No room",
    );
    expect([await versionOfData(place), existsSync(copyBeforeUpgrade(place.data, 1))]).toEqual([1, false]);
  });

  test("is not made by a restore that is refused, which upgrades nothing", async () => {
    const [{ place }, other] = [await unpack("sqlite"), await unpack("sqlite")];
    await expect(restore(place, databaseFile(other.place.data), () => {})).rejects.toThrow("holds accounts");
    expect([await versionOfData(place), existsSync(copyBeforeUpgrade(place.data, 1))]).toEqual([1, false]);
  });
});

describe.runIf(engines.includes("postgres"))("on PostgreSQL alone", () => {
  test("a migration has no time limit, and servers that start with it wait their turn", async () => {
    const { place, expectWhole } = await unpack("postgres");
    const { reached, release } = await stallMigration(place);
    const database = `${place.database}?query_timeout=1500&options=-c statement_timeout=1500`;
    const starts = Promise.all([1, 2, 3].map(() => startIntray({ ...place, database })));
    await reached();
    await sleep(1700);
    await release();
    const upgraders = (await starts).filter(({ log }) => log.join().includes("Upgraded the data"));
    expect(upgraders).toHaveLength(1);
    await expectWhole();
  });

  test("a server of schema 1 that was cut off during the migration cannot write when it comes back", async () => {
    const { place, expectWhole } = await unpack("postgres");
    await expectWhole();
    const asOldServer = "begin; select pg_advisory_xact_lock(115923120972153); delete from peers; commit";
    await expect(queryPostgres(place.database, asOldServer)).rejects.toThrow("Upgrade this server");
    expect(await queryPostgres(place.database, "delete from peers returning 1")).toHaveLength(2);
  });
});
