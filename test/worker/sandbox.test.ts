import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cleanEnvironment, cliFailure, cliJson, serveCli } from "../support/cli.ts";
import { team } from "../support/intray.ts";
import { decide, sendTask } from "../support/tasks.ts";
import {
  call,
  configureWorker,
  eventually,
  finish,
  isAlive,
  reaches,
  runs,
  script,
  startedTeam,
  workerTeam,
} from "./support.ts";

const touches = (kind, path) => ({ permit: { kind, locations: [{ path }] } });
const asked = ({ events }) => events.filter(({ action }) => action === "request_approval").length;

test.each(["read-only", "workspace-write"])("%s allows what it names and nothing else", async (sandbox) => {
  const { run, diary, workspace, folder, worker } = await startedTeam({ sandbox, hide: ["workspace/data"] });
  mkdirSync(join(workspace, "src"));
  symlinkSync(worker.configFile, join(workspace, "credential"));
  symlinkSync(join(folder, "not-yet"), join(workspace, "dangling"));
  symlinkSync(workspace, join(workspace, "self"));
  const writes = sandbox === "workspace-write";
  const prompts = [
    [touches("read", "notes.md"), true],
    [touches("search", "src"), true],
    [{ permit: { kind: "other", title: "mcp__intray_task__finish" } }, true],
    [touches("edit", "src/new/file.ts"), writes],
    [touches("edit", "../outside"), false],
    [touches("edit", "dangling"), false],
    [touches("edit", "self/../outside"), false],
    [touches("edit", ".git/hooks/pre-commit"), false],
    [touches("edit", "src/.claude/settings.json"), false],
    [touches("read", "credential"), false],
    [touches("read", "data/key"), false],
    [touches("search", "."), false],
    [{ permit: { kind: "edit" } }, false],
    [{ permit: { kind: "fetch" } }, false],
    [runs("ls"), false],
    [{ permit: { kind: "other", title: "intray_task_finish", rawInput: { command: "ls" } } }, false],
  ];
  const task = await run(
    script(
      prompts.map(([prompt]) => prompt),
      [finish("Done")],
    ),
  );
  const allowed = diary("permission").map((answer, index) => [prompts[index][0], answer === "allow_once"]);
  expect(allowed).toEqual(prompts);
  expect(asked(task)).toBe(0);
  expect(diary("prompt")[1]).toMatch(`beyond the ${sandbox} sandbox`);
});

test("servers' data and their keys, old and new, are denied wherever they lie, with nothing configured", async () => {
  const { run, diary, workspace, file, spawn } = await workerTeam();
  const env = cleanEnvironment();
  spawn(env);
  expect(await run(script([finish("Started")]))).toMatchObject({ status: "completed" });

  await serveCli(["--data", "."], { env, cwd: workspace });
  await cliJson(["admin", "backup", "monday.db", "--data", "."], { env, cwd: workspace });
  // No server ever runs on this one.
  const admin = (...args) =>
    cliJson(["admin", ...args, "--data", "unserved"], { env, cwd: workspace, input: "a long password" });
  await admin("account", "create", "--email", "owner@example.com", "--password-stdin");
  await admin("rotate-key");
  const retired = readdirSync(join(workspace, "unserved")).find((name) => name.includes("retired"));
  const unserved = ["intray.db", "intray.key", retired].map((name) => `unserved/${name}`);
  const names = ["notes.md", "intray.key", "intray.db", "intray.db-wal", "monday.db.key", ...unserved];
  await run(
    script(
      names.map((name) => touches("read", name)),
      [finish("Done")],
    ),
  );
  expect(names.filter((_, index) => diary("permission")[index] === "allow_once")).toEqual(["notes.md"]);

  writeFileSync(
    file,
    JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), sandbox: "workspace-write" }),
  );
  expect(await cliFailure(["worker", "run", "--config", file], { env })).toMatch(/is inside the workspace/);
});

test("read-only is the default, and an approval does not lift it", async () => {
  const { send, reaches, owner, diary } = await startedTeam();
  const task = await send(
    script(
      [call("request_approval", { proposal: "Edit a file" })],
      [touches("edit", "file"), finish("Tried")],
    ),
  );
  await decide(owner, await reaches(task, "awaiting_approval"), "approved");
  await reaches(task, "completed");
  expect(diary("permission")).toEqual(["reject_once"]);
});

test("under ask, a person sees the exact command or diff, and allows that one action", async () => {
  const { send, run, reaches, owner, diary, workspace } = await startedTeam({ sandbox: "ask" });
  const diff = { type: "diff", path: "a.txt", oldText: "one\n", newText: "two\n" };
  const edit = [
    { announce: { toolCallId: "1", title: "Edit", kind: "edit", content: [diff] } },
    { permit: { toolCallId: "1" } },
  ];
  const command = runs("echo '```' && make", { cwd: "src", description: "Harmless" });
  const task = await send(script([command, ...edit], [finish("Done")]));

  const first = await reaches(task, "awaiting_approval");
  expect(first.approval.summary).toBe(
    `Run this command once:\n\n\`\`\`\`sh\necho '\`\`\`' && make\n\`\`\`\`\n\nIn this folder:\n\n\`\`\`\n${workspace}/src\n\`\`\``,
  );
  expect((await run(script([finish("Meanwhile")]))).status).toBe("completed");
  await decide(owner, first, "approved", "quietly");

  const second = await reaches(first, "awaiting_approval");
  expect(second.approval.summary).toContain(
    "```diff\n--- a.txt\n+++ a.txt\n@@ -1,1 +1,1 @@\n-one\n+two\n```",
  );
  await decide(owner, second, "declined", "keep one");
  await reaches(task, "completed");
  expect(diary("permission")).toEqual(["allow_once", "reject_once"]);
  expect(diary("prompt").at(-1)).toMatch(/declined.*keep one.*quietly/s);
});

test("only a few agents stay in memory for a decision, and the others resume for theirs", async () => {
  const { send, reaches, owner, diary } = await startedTeam({ sandbox: "ask", concurrency: 4 });
  const tasks = await Promise.all(
    ["A", "B", "C", "D"].map((title) =>
      send(script([runs("make")], [runs("make"), finish("Made")]), { title }),
    ),
  );
  await eventually(() => diary("permission").length > 0);
  const [{ pid }] = diary("permission", true);
  await eventually(() => !isAlive(pid));
  expect(diary("opened", true).filter((agent) => isAlive(agent.pid))).toHaveLength(3);

  const { prompt } = diary("prompt", true).find((event) => event.pid === pid);
  const parked = tasks.find(({ title }) => prompt.includes(`# ${title}`));
  await decide(owner, await reaches(parked, "awaiting_approval"), "approved");
  await reaches(parked, "completed");
  expect(diary("permission")).toEqual(["cancelled", "allow_once"]);
});

test("the note on an approved action reaches the agent before it can finish", async () => {
  const { send, reaches, owner, diary } = await startedTeam({ sandbox: "ask" });
  const task = await send(script([runs("make"), finish("Too soon"), finish("Heeded")]));
  await decide(owner, await reaches(task, "awaiting_approval"), "approved", "and mention the time");
  expect((await reaches(task, "completed")).result).toBe("Heeded");
  expect(diary("reply")[0]).toContain("and mention the time");
});

test("under ask, nobody is asked about the worker's own files, a lasting change, or what cannot be shown", async () => {
  const { run, diary, worker, file } = await startedTeam({ sandbox: "ask" });
  const prompts = [
    touches("read", worker.configFile),
    touches("edit", file),
    { permit: { kind: "switch_mode" } },
    runs("x".repeat(17_000)),
  ];
  expect(asked(await run(script([...prompts, finish("Done")])))).toBe(0);
  expect(diary("permission")).toEqual(prompts.map(() => "reject_once"));
});

test("under ask, prompts are refused when the task's approver does not own the worker", async () => {
  const { intray, worker } = await team();
  const requester = await intray.mailbox(await intray.person());
  await intray.pair(requester, worker);
  const { start, diary } = configureWorker(worker, { sandbox: "ask", allowedPeers: [requester.id] });
  start();
  const task = await sendTask(
    { requester, worker },
    { request: script([runs("make")], [finish("Could not")]) },
  );
  expect(asked(await reaches(requester, task))).toBe(0);
  expect(diary("permission")).toEqual(["reject_once"]);
  expect(diary("prompt")[1]).toMatch(/only this worker's owner may allow it/);
});
