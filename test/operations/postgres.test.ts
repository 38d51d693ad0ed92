import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { SECOND } from "../../src/contract/limits.ts";
import { backUp } from "../../src/store/backups/backup.ts";
import { newKey } from "../../src/store/encryption/vault.ts";
import { endFrozenWriter, takeWriteLock } from "../../src/store/engines/postgres-locks.ts";
import { Sessions } from "../../src/store/engines/postgres-sessions.ts";
import { engines, scratchDatabase, scratchFolder, startIntray, team } from "../support/intray.ts";
import { freePort } from "../support/ports.ts";
import { queryPostgres, unprivileged } from "../support/postgres.ts";
import { findPgBouncer } from "../support/system.ts";
import { sendTask } from "../support/tasks.ts";

const required = {
  synchronous_commit: "on",
  transaction_isolation: "read committed",
  lock_timeout: "5s",
  idle_in_transaction_session_timeout: "10s",
};

/** The settings that a server's writes run with. */
function settingsOf({ services }, names) {
  const columns = names.map((name) => `current_setting('${name}') as ${name}`);
  return services.store.write(async ({ query }) => (await query(`select ${columns}`, [])).rows[0]);
}

/** PgBouncer with its default settings, which include session mode. Gives the database's URL through it. */
async function throughPgBouncer(database) {
  const url = new URL(database);
  const [folder, port] = [scratchFolder(), await freePort()];
  chmodSync(folder, 0o755);
  writeFileSync(
    join(folder, "pgbouncer.ini"),
    `[databases]\n* = host=127.0.0.1 port=${url.port} user=intray\n` +
      `[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = any\n`,
  );
  const pooler = spawn(findPgBouncer(), ["pgbouncer.ini"], { ...unprivileged, cwd: folder, stdio: "ignore" });
  onTestFinished(() => pooler.kill("SIGKILL") && once(pooler, "exit"));
  url.port = port;
  await expect.poll(() => queryPostgres(url.href, "select 1"), { timeout: 20 * SECOND }).toHaveLength(1);
  return url.href;
}

describe.runIf(engines.includes("postgres"))("PostgreSQL", () => {
  test("nothing in the URL or the database's own settings weakens ours, and the rest of both is kept", async () => {
    const plain = await scratchDatabase();
    const url = new URL(plain);
    await queryPostgres(
      plain,
      `create schema mail; alter database ${url.pathname.slice(1)} set default_transaction_isolation = serializable`,
    );
    url.searchParams.set("options", "-c search_path=mail -c synchronous_commit=off");
    url.searchParams.set("lock_timeout", "0");
    url.searchParams.set("query_timeout", "0");
    const people = await team({ database: url.href });
    expect(await sendTask(people)).toMatchObject({ status: "submitted" });
    expect(await settingsOf(people.intray, Object.keys(required))).toEqual(required);
    expect(await queryPostgres(plain, "select from mail.tasks")).toHaveLength(1);
    await backUp(people.intray.options, join(scratchFolder(), "backup.db"), () => {});
  });

  test("a stronger synchronous_commit is kept", async () => {
    const database = `${await scratchDatabase()}?options=-c synchronous_commit=remote_apply`;
    expect(await settingsOf(await startIntray({ database }), ["synchronous_commit"])).toEqual({
      synchronous_commit: "remote_apply",
    });
  });

  test.each(["15s", "-1", "", "99999999999"])("query_timeout=%s is refused by name", async (value) => {
    const database = `${await scratchDatabase()}?query_timeout=${value}`;
    await expect(startIntray({ database })).rejects.toThrow("query_timeout in the database's URL must be");
  });

  test.runIf(findPgBouncer())(
    "servers work through PgBouncer in session mode, and wake each other",
    async () => {
      const options = { database: await throughPgBouncer(await scratchDatabase()), key: newKey() };
      const people = await team(options);
      const second = await startIntray(options);
      const claim = createClient({ url: second.url, token: people.worker.token }).claimTask({
        wait_seconds: 50,
      });
      await expect.poll(() => second.services.waits.count).toBe(1);
      const { task_id } = await sendTask(people);
      expect(await claim).toMatchObject({ task: { task_id } });
      expect(await settingsOf(second, Object.keys(required))).toEqual(required);
    },
  );

  test("a server that freezes under a large result holds others up for under 15 s, but a long job is left alone", async () => {
    async function freezeWithLock(database, purpose) {
      const client = await new Sessions(database, purpose).connect(`begin; ${takeWriteLock}`);
      const { stream } = client.connection;
      onTestFinished(() => void stream.destroy());
      stream.pause();
      client.query("select repeat('x', 1000000) from generate_series(1, 200)").catch(() => {});
    }
    const people = await team({ engine: "postgres" });
    const elsewhere = await scratchDatabase();
    await freezeWithLock(elsewhere, "upkeep");
    await freezeWithLock(people.intray.options.database, "requests");

    const frozenAt = performance.now();
    await expect
      .poll(() => sendTask(people), { timeout: 30 * SECOND })
      .toMatchObject({ status: "submitted" });
    expect(performance.now() - frozenAt).toBeLessThan(15 * SECOND);
    expect(await queryPostgres(elsewhere, endFrozenWriter)).toEqual([]);
  });
});
