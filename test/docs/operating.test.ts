import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { engines, password, scratchDatabase, team } from "../support/intray.ts";
import { commitFiles, filesOf, sandboxTest, shell, startedTeam } from "../worker/support.ts";
import { commands, examples, filled, terminal } from "./support.ts";

// The others need root, systemd or Docker.
const isOurs = (line) => /^(\w+=\S+ )*intray /.test(line);

test.runIf(engines.includes("postgres"))(
  "the operator's commands work, in order",
  { timeout: 180_000 },
  async () => {
    const { env, run, start } = terminal({ INTRAY_PORT: "0" });
    const values = { "postgres://intray@db.internal/intray": await scratchDatabase() };
    await run("intray admin account create --email owner@example.com --password-stdin", { input: password });

    const lines = [...commands("sign-in.md"), ...commands("hosting.md")].filter(isOurs);
    expect(lines).toHaveLength(11);
    for (const line of lines.map((written) => filled(written, values))) {
      if (line.includes("old.key")) {
        copyFileSync(join(env.HOME, ".intray/server/intray.key"), join(env.HOME, "old.key"));
        env.INTRAY_KEY_FILE = "new.key";
      }
      if (line.includes("admin backup")) {
        for (const forgetful of ["intray serve", "intray admin credential list"])
          expect(await start(forgetful).exited).toMatchObject({
            status: 1,
            stderr: expect.stringMatching(/copied to PostgreSQL.*--database/),
          });
        const named = await start("intray admin account list --data ~/.intray/server").exited;
        expect(named).toMatchObject({ status: 0, stderr: expect.stringContaining("may be out of date") });
        rmSync(join(env.HOME, ".intray/server/copied-to-postgresql.txt"));
      }
      if (line.includes("intray serve")) {
        const server = start(line.replace("intray serve", "exec intray serve"));
        expect(JSON.parse((await server.printed(/^.*\n/))[0]), line).not.toHaveProperty("setup_url");
        expect(await server.stop()).toMatchObject({ status: 0 });
      } else {
        // On a terminal, removing an account asks first.
        await run(line.includes(" remove ") ? `${line} --yes` : line, { input: password });
      }
    }
    expect(JSON.parse(await run("intray admin account list"))).toEqual({ accounts: [] });
    expect(
      JSON.parse(await run("intray admin account list --data restored --key-file backups/monday.db.key")),
    ).toMatchObject({
      accounts: [{ email: "owner@example.com" }],
    });
  },
);

sandboxTest("the worker's set-up works with the page's flags", async () => {
  const { intray, owner, worker } = await team();
  const planner = await intray.mailbox(owner, "planner");
  await intray.pair(planner, worker);
  const { env, run } = terminal();
  mkdirSync(join(env.HOME, "project"));
  commitFiles(join(env.HOME, "project"), { "a.txt": "one" });
  copyFileSync(worker.configFile, join(env.HOME, "worker-mailbox.json"));
  onTestFinished(() => runCli(["worker", "stop"], { env }));

  // This Codex is an empty program, which could not pass the first task.
  const printed = await run(`${commands("worker.md")[1]} --no-trial`);
  expect(JSON.parse(printed)).toMatchObject({ running: true, requester_id: planner.id, sandbox: "auto" });
});

test("the plain command counts a file's words and sends the count back", async () => {
  const { requester, workspace, send, reaches } = await startedTeam({ ...shell, args: ["count.sh"] });
  writeFileSync(join(workspace, "count.sh"), examples("worker.md", "sh")[2]);
  const task = await send("Count them.", { awaits_files: 1 });
  await requester.uploadFile({ task_id: task.task_id, name: "plan.md", content: "Ship it today" });
  const done = await reaches(task);
  expect(done.result).toBe("Counted the words.\n");
  expect((await filesOf(requester, done))["counts.txt"]).toMatch(/^ *3 .*plan.md/);
});
