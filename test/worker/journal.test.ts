import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { decide } from "../support/tasks.ts";
import {
  call,
  eventually,
  finish,
  isAlive,
  runs,
  sandboxTest,
  script,
  shell,
  workerTeam,
} from "./support.ts";

const gated = "echo $$ >> runs; until [ -e go ]; do sleep 0.02; done; echo the result";

/** A worker for a command that notes each run and then waits to be let through. */
async function gatedTeam(settings = {}) {
  const members = await workerTeam({ ...shell, ...settings });
  const file = join(members.workspace, "runs");
  const pids = () =>
    existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1).map(Number) : [];
  return {
    ...members,
    pids,
    begun: () => eventually(() => pids().length > 0),
    letThrough: () => writeFileSync(join(members.workspace, "go"), ""),
    hasResult: () => eventually(() => members.status().tasks[0]?.stage === "delivering"),
  };
}

test("a result outlives an outage and a killed worker, and arrives once without another run", async () => {
  const { intray, spawn, start, send, reaches, status, ...command } = await gatedTeam();
  const first = spawn();
  const task = await send(gated);
  await command.begun();
  await intray.stop();
  command.letThrough();
  await command.hasResult();
  await first.kill("SIGKILL");

  start();
  await eventually(() => status().problem);
  await intray.restart();
  const { result, events } = await reaches(task, "completed");
  expect(result).toBe("the result\n");
  expect(events.map(({ action }) => action)).toEqual(["create", "start", "complete"]);
  await eventually(() => status().tasks.length === 0);
  expect(command.pids()).toHaveLength(1);
  expect(status()).toMatchObject({ kept: [], problem: undefined });
});

test.each(["SIGKILL", "SIGHUP"])(
  "a run cut short by %s runs again only when its owner says",
  async (signal) => {
    const { owner, spawn, start, send, reaches, run, ...command } = await gatedTeam();
    const first = spawn();
    const task = await send(gated);
    await command.begun();
    await first.kill(signal);
    expect(command.pids().map(isAlive)).toEqual([signal === "SIGKILL"]);

    start();
    const { task_id, revision, events } = await reaches(task, "interrupted");
    expect(events.at(-2).note).toMatch(/worker stopped while the agent was running/);
    await run("echo another task");
    expect(command.pids().map(isAlive)).toEqual([false]);

    command.letThrough();
    await owner.steerTask({ task_id, revision, action: "run_again" });
    expect(await reaches(task, "completed")).toMatchObject({ attempt: 2 });
  },
);

test("a cancellation that came while the worker was dead is confirmed once its processes are gone", async () => {
  const { requester, spawn, start, send, reaches, ...command } = await gatedTeam();
  const first = spawn();
  const task = await send(gated);
  await command.begun();
  await first.kill("SIGKILL");
  await requester.cancelTask({ task_id: task.task_id, revision: 2 });
  expect(command.pids().map(isAlive)).toEqual([true]);

  start();
  expect((await reaches(task, "cancelled")).unconfirmed).toBeUndefined();
  expect(command.pids().map(isAlive)).toEqual([false]);
});

test("a result that comes too late stays on disk, and status shows where", async () => {
  const { intray, start, send, status, ...command } = await gatedTeam();
  const first = start();
  const { task_id } = await send(gated, { expires_at: new Date(Date.now() + 3_600_000).toISOString() });
  await command.begun();
  await intray.stop();
  command.letThrough();
  await command.hasResult();
  await first.stop();
  await intray.advance(25 * 3_600_000);
  await intray.restart();

  start();
  const kept = await eventually(() => status().kept[0]);
  expect(kept).toMatchObject({ task_id, reason: "When the agent finished, the task was already expired." });
  expect(readFileSync(join(kept.folder, "result.txt"), "utf8")).toBe("the result\n");
  rmSync(kept.folder, { recursive: true });
  expect(status().kept).toEqual([]);
});

test("a task that was claimed but never begun runs after a restart", async () => {
  const { start, send, reaches, worker, requester, folder } = await workerTeam(shell);
  const first = start();
  await eventually(() => existsSync(join(folder, "worker-state/private/claim.json")));
  await first.stop();
  const task = await send("echo ok");
  // The claim that the worker had under way, as if only its reply had been lost.
  const request_key = JSON.parse(readFileSync(join(folder, "worker-state/private/claim.json"), "utf8"));
  await worker.claimTask({ request_key, from: [requester.id], lease_seconds: 60 });
  start();
  expect(await reaches(task, "completed")).toMatchObject({ attempt: 1 });
});

test("two workers cannot share a state folder", async () => {
  const { spawn, start, status } = await workerTeam(shell);
  spawn();
  const { pid } = await eventually(() => status().running && status());
  expect((await start().ended).message).toMatch(`already running, as process ${pid}`);
  expect(status().pid).toBe(pid);
});

test("after days and a restart, the agent resumes with the decision and its note", async () => {
  const { intray, owner, spawn, start, send, reaches, diary } = await workerTeam();
  const first = spawn();
  const task = await send(script([call("request_approval", { proposal: "Deploy" })], [finish("Deployed")]), {
    expires_at: new Date(Date.now() + 6 * 86_400_000).toISOString(),
  });
  const asking = await reaches(task, "awaiting_approval");
  await first.kill("SIGKILL");
  await intray.advance(3 * 86_400_000);
  await decide(owner, asking, "approved", "after five o'clock");
  await intray.advance(3_600_000);
  await reaches(task, "interrupted");

  start();
  expect((await reaches(task, "completed")).attempt).toBe(1);
  const [asked, told, ...more] = diary("prompt", true);
  expect(told).toMatchObject({
    sessionId: asked.sessionId,
    prompt: expect.stringMatching(/approved.*Deploy.*five/s),
  });
  expect(more).toEqual([]);
});

sandboxTest(
  "a permission prompt that a restart lost is allowed once, and only if it is the same",
  async () => {
    const { owner, start, send, reaches, diary } = await workerTeam({ sandbox: "ask" });
    const first = start();
    const task = await send(
      script([runs("make")], [runs("make install"), runs("make"), runs("make"), finish("Made")]),
    );
    let asking = await reaches(task, "awaiting_approval");
    await first.stop();
    await decide(owner, asking, "approved");

    start();
    for (const [command, allowedSoFar] of [
      ["make install", 0],
      ["make", 2],
    ]) {
      asking = await reaches(asking, "awaiting_approval");
      expect(asking.approval.summary).toContain(`\n${command}\n`);
      expect(diary("permission").filter((answer) => answer === "allow_once")).toHaveLength(allowedSoFar);
      await decide(owner, asking, "approved");
    }
    await reaches(task, "completed");
  },
);

test("a question that an outage kept from the server is asked after a restart", async () => {
  const { intray, requester, start, send, reaches, status, diary, workspace } = await workerTeam();
  const first = start();
  const task = await send(
    script([{ until: "go" }, call("ask_question", { question: "Which?" })], [finish("That")]),
  );
  await eventually(() => diary("awaiting").length > 0);
  await intray.stop();
  writeFileSync(join(workspace, "go"), "");
  await eventually(() => status().tasks[0].stage === "waiting");
  await first.stop();
  await intray.restart();

  start();
  const { task_id, revision } = await reaches(task, "awaiting_input");
  await requester.answerTask({ task_id, revision, answer: "That one" });
  await reaches(task, "completed");
});
