import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { checkWorker } from "../../src/worker/check.ts";
import { readConfig } from "../../src/worker/config/config.ts";
import { cliFailure, cliJson, runCli, startCli } from "../support/cli.ts";
import { scratchFolder, team } from "../support/intray.ts";
import { sendTask } from "../support/tasks.ts";
import { eventually, isAlive, reaches, sandboxTest, shell, workerTeam } from "./support.ts";

/** A home folder whose worker is stopped after the test. */
function home() {
  const options = { env: { HOME: scratchFolder() }, cwd: scratchFolder() };
  onTestFinished(() => runCli(["worker", "stop"], options));
  return { options, file: join(options.env.HOME, ".intray/worker.json") };
}

const setup = ["worker", "setup", "--agent", "command"];

describe("setup", () => {
  test("connects in the browser, pairs, runs a first task and leaves the worker running", async () => {
    const { intray, owner, requester } = await team();
    const { options, file } = home();
    const flags = ["--executable", "rev", "--url", intray.url, "--requester", requester.configFile];
    const running = startCli([...setup, ...flags, "--accept-risk"], options);
    const [, code] = await running.printed(/the code (\S+)/, "stderr");
    const { mailbox_id: id } = await owner.createMailbox({ label: "reverser" });
    await owner.confirmConnection({ code, mailbox_id: id });

    const { status, stdout, stderr } = await running.exited;
    expect(status, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      config: file,
      running: true,
      first_task: { result: expect.stringMatching(/yaS/) },
    });
    const { mailboxConfig, allowedPeers, hide } = readConfig(file);
    expect([statSync(mailboxConfig).mode & 0o777, allowedPeers, hide]).toEqual([
      0o600,
      [requester.id],
      [requester.configFile],
    ]);
    const task = await sendTask({ requester, worker: { id } }, { request: "abc\n" });
    expect((await reaches(requester, task)).result).toBe("cba\n");

    // A second run keeps the credential and the peers, and changes what it is told to.
    const again = await cliJson(["worker", "setup", "--allow-host", "example.com"], options);
    expect(again.pid).not.toBe(JSON.parse(stdout).pid);
    expect(readConfig(file)).toMatchObject({
      mailboxConfig,
      allowedPeers,
      hide,
      allowHosts: ["example.com"],
    });
  });

  test("needs consent where the agent could read the credential, and a first task that works", async () => {
    const { worker } = await team();
    const { options, file } = home();
    const flags = [...setup, "--executable", "false", "--mailbox-config", worker.configFile];
    expect(await cliFailure(flags, options)).toMatch(
      /no sandbox.*credential and the server's data.*--accept-risk/,
    );
    expect(await cliFailure([...flags, "--accept-risk"], options)).toMatch(
      /not started.*exited with status 1/s,
    );
    expect(existsSync(file)).toBe(false);
  });

  sandboxTest("finds the installed agent", async () => {
    const { worker } = await team();
    const { options } = home();
    const PATH = join(options.cwd, "bin");
    const attempt = () =>
      cliFailure(["worker", "setup", "--mailbox-config", worker.configFile], {
        ...options,
        env: { ...options.env, PATH: `${PATH}:/usr/bin:/bin` },
      });
    mkdirSync(PATH);
    expect(await attempt()).toMatch(/Found no coding agent/);
    writeFileSync(join(PATH, "codex-acp"), "", { mode: 0o755 });
    expect(await attempt()).toMatch(/first task did not complete.*intray worker login.*no API key/s);
  });
});

test("start, status and stop manage a worker in the background", async () => {
  const { file, send, workspace } = await workerTeam(shell);
  const worker = (name) => cliJson(["worker", name, "--config", file]);
  onTestFinished(() => runCli(["worker", "stop", "--config", file]));
  const { pid } = await worker("start");
  expect(await worker("start")).toMatchObject({ running: true, pid });

  const { task_id } = await send("echo $$ > pid; sleep 600", { title: "Sleep\u001b[2J" });
  const command = await eventually(
    () => existsSync(join(workspace, "pid")) && readFileSync(join(workspace, "pid"), "utf8"),
  );
  const { stdout } = await runCli(["worker", "--config", file, "status"], { terminal: true });
  expect(stdout).toContain(`${task_id}  running  Sleep\\u001b[2J`);
  expect(await worker("stop")).toMatchObject({ running: false, tasks: [] });
  await eventually(() => !isAlive(pid));
  expect(isAlive(Number(command))).toBe(false);
});

test("start refuses a credential that the server does not know", async () => {
  const { file, worker, intray } = await workerTeam(shell);
  writeFileSync(worker.configFile, JSON.stringify({ url: intray.url, token: "x".repeat(43) }));
  expect(await cliFailure(["worker", "start", "--config", file])).toMatch(/^unauthenticated/);
});

test("a check names each mistake in a configuration", async () => {
  const { file } = await workerTeam(shell);
  writeFileSync(join(file, "../needs-ruby"), "#!/usr/bin/env no-such-ruby\n", { mode: 0o755 });
  const good = JSON.parse(readFileSync(file, "utf8"));
  const complaints = async (changes) => {
    writeFileSync(file, JSON.stringify({ ...good, ...changes }));
    return (await checkWorker(file)).map(({ level, message }) => `${level}: ${message}`).join("\n");
  };
  expect(
    await complaints({ agent: "Command ", pollSeconds: 5, timeoutSeconds: "90", model: null }),
  ).not.toContain("problem");
  const mistakes = [
    [{ sandbx: "ask" }, /problem: .*worker.json: sandbx is not a known field/],
    [{ sandbox: "off" }, /problem: .*sandbox must be one of/],
    [{ sandbox: "ask" }, /problem: .*a plain command cannot ask/],
    [{ sandbox: "auto" }, /problem: .*"auto" needs git/],
    [{ sandbox: "auto", worktrees: false }, /problem: .*worktrees is false/],
    [{ allowHosts: ["https://example.com"] }, /problem: .*allowHosts\[0\] must be a host/],
    [{ allowHosts: ["localhost"] }, /problem: .*must name a port/],
    [{ executable: "./needs-ruby" }, /problem: .*needs no-such-ruby, which is not on the worker's PATH/],
    [{ allowedPeers: [] }, /problem: .*allowedPeers must have at least 1/],
    [{ allowedPeers: ["f".repeat(32)] }, /warning: Mailbox f+ is not paired/],
    [{ executable: undefined }, /problem: .*executable is required/],
    [{ executable: "./missing" }, /problem: .*cannot find the program/],
    [{ workspace: "missing" }, /problem: .*is not a folder/],
    [{ mailboxConfig: "missing.json" }, /problem: .*missing.json: there is no such file/],
    [{ worktrees: true }, /problem: .*worktrees needs git/],
    [{ agent: "acp", sandbox: "workspace-write", workspace: "." }, /problem: .*the agent could replace it/],
  ];
  for (const [changes, complaint] of mistakes) expect(await complaints(changes)).toMatch(complaint);
});
