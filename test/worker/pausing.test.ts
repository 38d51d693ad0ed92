import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cleanEnvironment } from "../support/cli.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually, finish, script, shell, startedTeam, workerTeam } from "./support.ts";

const statuses = (client, tasks) =>
  Promise.all(tasks.map(async ({ task_id }) => (await client.getTask({ task_id })).status));

test("an agent that only says that it has hit a limit fails no task, even across a restart", async () => {
  const receiver = await startReceiver();
  const { start, send, reaches, requester, owner, status, setTrouble, diary } = await workerTeam(
    {},
    { allowWebhookOrigins: [receiver.origin] },
  );
  await owner.addNtfyChannel({ url: `${receiver.origin}/topic` });
  setTrouble({ say: "Usage limit reached" });
  const tasks = [];
  for (const name of "abc") tasks.push(await send(script([finish(name)])));
  const first = start();
  expect((await eventually(() => status().paused)).reason).toMatch(/usage limit.*Usage limit reached/s);
  await eventually(() => diary("prompt").length === 2 && status().paused);
  expect(await statuses(requester, tasks)).toEqual(["working", "submitted", "submitted"]);
  await eventually(
    async () =>
      Date.parse((await owner.listMailboxes()).mailboxes.find(({ pause }) => pause)?.pause.until) >=
      Date.parse(status().paused.until),
  );
  expect(receiver.posts.map(({ body }) => String(body))).toEqual([expect.stringMatching(/usage limit/)]);
  await first.stop();

  setTrouble();
  start();
  for (const task of tasks) expect(await reaches(task, "completed")).toMatchObject({ attempt: 1 });
  expect(
    new Set(
      diary("prompt", true)
        .slice(0, 3)
        .map(({ sessionId }) => sessionId),
    ).size,
  ).toBe(1);
  expect(status().paused).toBeUndefined();
});

test("the pause lasts until the reset time that the agent gives", async () => {
  const { send, status, setTrouble, requester } = await startedTeam();
  const resetsAt = new Date(Date.now() + 3_600_000).toISOString();
  setTrouble({ fail: { code: -32003, message: "Quota exceeded", data: { resetsAt } } });
  const { task_id } = await send(script([finish("Later")]));
  expect(Date.parse((await eventually(() => status().paused)).until)).toBeCloseTo(Date.parse(resetsAt), -2);
  const { revision, note } = await requester.getTask({ task_id, after_revision: 2, wait_seconds: 20 });
  expect(note).toMatch(/worker is paused/);
  await requester.cancelTask({ task_id, revision });
  await eventually(() => status().tasks.length === 0);
});

test.each([
  [
    "asks to sign in and never answers",
    "printf 'Please sign in: '; sleep 600",
    /not signed in.*Please sign in/s,
  ],
  ["is no agent at all", "echo No such option >&2; exit 2", /status 2.*No such option/s],
])("a program that %s pauses the worker, in its own words", async (_, program, reason) => {
  const { send, status, requester } = await startedTeam({ executable: "sh", args: ["-c", program] });
  const task = await send("Anything");
  expect((await eventually(() => status().paused)).reason).toMatch(reason);
  expect(await statuses(requester, [task])).toEqual(["working"]);
});

test("a script finds Node although PATH lacks it, and the worker waits for one that has gone", async () => {
  const { spawn, send, run, reaches, status, folder } = await workerTeam({
    agent: "command",
    executable: "./greet",
  });
  const program = join(folder, "greet");
  writeFileSync(program, "#!/usr/bin/env node\nconsole.log('hello')", { mode: 0o755 });
  spawn(cleanEnvironment({ PATH: folder }));
  expect((await run("Greet")).result).toBe("hello\n");

  renameSync(program, `${program}.old`);
  const task = await send("Greet");
  expect((await eventually(() => status().paused)).reason).toMatch(/cannot find the program/);
  renameSync(`${program}.old`, program);
  expect((await reaches(task)).result).toBe("hello\n");
});

test("three identical failures in a row spare the rest of the queue", async () => {
  const { start, send, status, requester } = await workerTeam(shell);
  const tasks = [];
  for (const _ of "abcd") tasks.push(await send("echo The licence server is down >&2; exit 1"));
  start();
  expect((await eventually(() => status().paused)).reason).toMatch(/3 tasks in a row.*licence server/s);
  await eventually(() => status().tasks.length === 0);
  expect(await statuses(requester, tasks)).toEqual(["failed", "failed", "failed", "submitted"]);
});

test("an unconfined command runs again only if it asks to, with status 75", async () => {
  const { run, status } = await startedTeam(shell);
  expect((await run("[ -e tried ] && echo ok || { touch tried; exit 75; }")).result).toBe("ok\n");
  expect((await run("echo Usage limit reached; exit 1")).status).toBe("failed");
  expect(status().paused.reason).toMatch(/usage limit/);
});

test.each([
  ["refuses", (_, reply) => reply.writeHead(413).end("<h1>Request Entity Too Large</h1>")],
  ["drops", (request) => request.socket.destroy()],
])("a proxy that %s a large file does not hold back the result", async (_, turnAway) => {
  const { start, run, status, intray, worker } = await workerTeam(shell);
  const proxy = createServer((request, reply) => {
    if (request.headers["content-length"] > 1_000_000) return turnAway(request, reply);
    const { method, headers } = request;
    const onward = forward(intray.url + request.url, {
      method,
      headers: { ...headers, host: new URL(intray.url).host },
    });
    request.pipe(onward.on("error", () => reply.destroy()));
    onward.on("response", (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers)));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close().closeAllConnections());
  writeFileSync(
    worker.configFile,
    JSON.stringify({ url: `http://127.0.0.1:${proxy.address().port}`, token: worker.token }),
  );
  start();

  const task = await run('head -c 2000000 /dev/zero > big; echo big > "$INTRAY_ATTACH"; echo done');
  expect(task).toMatchObject({ result: "done\n", note: expect.stringMatching(/big could not be attached/) });
  const { folder } = await eventually(() => status().kept[0]);
  expect(readFileSync(join(folder, "files/big"))).toHaveLength(2_000_000);
});
