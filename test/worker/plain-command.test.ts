import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sendTask } from "../support/tasks.ts";
import { eventually, isAlive, reaches, shell, startedTeam, workerTeam } from "./support.ts";

const pidIn = async (file) => Number(await eventually(() => existsSync(file) && readFileSync(file, "utf8")));

describe("a command", () => {
  test("gets the request on standard input, and its output is the result", async () => {
    const { run, running } = await startedTeam({ ...shell, executable: "cat" });
    const request = "$(touch x) café\u0000; `id`\n";
    expect(await run(request, { title: "Secret\u0000title" })).toMatchObject({
      status: "completed",
      result: request,
    });
    expect(running.log.join("\n")).not.toMatch(/café|Secret/);
  });

  test("fails the task unless it exits with 0 and prints a result that fits", async () => {
    const { run } = await startedTeam(shell);
    const reasons = {
      "echo partly; echo no quota >&2; exit 3": /exited with status 3.\n\nno quota\n\npartly/,
      "echo ' '; echo not allowed >&2": /printed no result.\n\nnot allowed/,
      "echo partly; kill -9 $$": /ended by SIGKILL/,
      "yes | head -c 300000": /printed 300000 bytes/,
      "printf 'caf\\351'": /not UTF-8/,
    };
    for (const [request, reason] of Object.entries(reasons)) {
      const { status, error } = await run(request);
      expect([status, error.message]).toEqual(["failed", expect.stringMatching(reason)]);
    }
  });

  test("never sees the token, wherever it is in the worker's environment", async () => {
    const { start, run, worker } = await workerTeam(shell);
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("SOME_HEADER", `Bearer ${worker.token}`)
      .stubEnv("INTRAY_KEY", "sealed")
      .stubEnv("KEPT", "yes");
    start();
    const { result, task_id } = await run("env");
    expect(result).toContain("KEPT=yes");
    expect(result).toContain(`INTRAY_TASK_ID=${task_id}`);
    expect(result).not.toContain(worker.token);
    expect(result).not.toContain("sealed");
  });

  test("leaves nothing running behind it", async () => {
    const { run } = await startedTeam(shell);
    const { result } = await run("sleep 600 & echo $!");
    expect(isAlive(Number(result))).toBe(false);
  });

  test("keeps its lease while it runs for longer", async () => {
    const { run } = await startedTeam({ ...shell, leaseSeconds: 2 });
    const { events } = await run("sleep 3; echo done");
    expect(events.map(({ action }) => action)).toEqual(["create", "start", "complete"]);
  });

  test("runs as many tasks at once as concurrency allows, and no more", async () => {
    const { send, reaches, requester, workspace } = await startedTeam({ ...shell, concurrency: 2 });
    const tasks = [];
    for (const name of "abc")
      tasks.push(await send(`touch ${name}; until [ -e go ]; do sleep 0.02; done; echo ok`));
    await eventually(() => existsSync(join(workspace, "a")) && existsSync(join(workspace, "b")));
    expect((await requester.getTask({ task_id: tasks[2].task_id })).status).toBe("submitted");
    writeFileSync(join(workspace, "go"), "");
    for (const task of tasks) await reaches(task, "completed");
  });
});

describe("stopping", () => {
  const sleeper = "sleep 600 & echo $! > pid; wait";

  test("the time-out ends the command and fails the task", async () => {
    const { run, workspace } = await startedTeam({ ...shell, timeoutSeconds: 1 });
    expect((await run(sleeper)).error.message).toMatch(/time-out of 1 s/);
    expect(isAlive(await pidIn(join(workspace, "pid")))).toBe(false);
  });

  test("the deadline ends it", async () => {
    const { send, reaches, intray, workspace } = await startedTeam({ ...shell, leaseSeconds: 3600 });
    const task = await send(sleeper, { expires_at: new Date(Date.now() + 600_000).toISOString() });
    const pid = await pidIn(join(workspace, "pid"));
    await intray.advance(600_000);
    await reaches(task, "expired");
    await eventually(() => !isAlive(pid));
  });

  test("the deadline ends it even while the server is down", async () => {
    const { send, intray, workspace } = await startedTeam(shell);
    await send(sleeper, { expires_at: new Date(Date.now() + 2000).toISOString() });
    const pid = await pidIn(join(workspace, "pid"));
    await intray.stop();
    await eventually(() => !isAlive(pid));
  });

  test("a revoked credential stops the worker and its command", async () => {
    const { send, owner, worker, running, workspace } = await startedTeam({ ...shell, leaseSeconds: 1 });
    await send(sleeper);
    const pid = await pidIn(join(workspace, "pid"));
    const { mailboxes } = await owner.listMailboxes();
    const [{ credential_id }] = mailboxes.find(({ mailbox_id }) => mailbox_id === worker.id).credentials;
    await owner.revokeCredential({ mailbox_id: worker.id, credential_id });
    expect(await running.ended).toMatchObject({ code: "unauthenticated" });
    expect(isAlive(pid)).toBe(false);
  });
});

describe("whose tasks it runs", () => {
  test("it rejects other peers' tasks, and leaves messages and the mailbox's own tasks alone", async () => {
    const { intray, owner, requester, worker, start, run, workspace } = await workerTeam(shell);
    const stranger = await intray.mailbox(owner, "stranger");
    await intray.pair(stranger, worker);
    const request = "touch ran; echo ran";
    const own = await sendTask({ requester: worker, worker }, { request });
    const early = await sendTask({ requester: stranger, worker }, { request });
    start();
    expect((await reaches(stranger, early, "rejected")).note).toMatch(`${stranger.id}, which sent this one`);

    await requester.sendMessage({ recipient_id: worker.id, text: request });
    await stranger.sendMessage({ recipient_id: worker.id, text: "not JSON" });
    await reaches(stranger, await sendTask({ requester: stranger, worker }, { request }), "rejected");
    const delegated = await sendTask({ requester: worker, worker: requester });
    expect((await run("echo ok")).status).toBe("completed");
    for (const { task_id } of [own, delegated]) expect((await worker.getTask({ task_id })).revision).toBe(1);
    expect(existsSync(join(workspace, "ran"))).toBe(false);
  });

  test("it does not run a task that another mailbox edited", async () => {
    const { intray, owner, worker, start, send, reaches, workspace } = await workerTeam(shell);
    const editor = await intray.mailbox(owner, "editor", ["task_manage", "task_orchestrate"]);
    const task = await send("echo harmless");
    const edit = {
      taskId: task.task_id,
      targetAgentProfileId: worker.id,
      description: "touch ran; echo ran",
    };
    await editor.agentProfileTasks({ action: "update", arguments: edit });
    start();
    expect((await reaches(task)).note).toMatch(`${editor.id}, which edited this one`);
    expect(existsSync(join(workspace, "ran"))).toBe(false);
  });
});
