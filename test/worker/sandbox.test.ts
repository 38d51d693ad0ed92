import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { cleanEnvironment, cliFailure, cliJson, root, startProgram } from "../support/cli.ts";
import { decide } from "../support/tasks.ts";
import {
  call,
  commitFiles,
  eventually,
  finish,
  git,
  repositoryTeam,
  sandboxTest,
  script,
  shell,
  startedTeam,
  workerTeam,
} from "./support.ts";

const writing = { ...shell, sandbox: "workspace-write" };

function write(file, text, mode = 0o644) {
  mkdirSync(join(file, ".."), { recursive: true });
  writeFileSync(file, text, { mode });
}

sandboxTest(
  "it shows toolchains, and neither the rest of the home folder, the worker's files nor its environment",
  async () => {
    const { run, spawn, file, worker, workspace, folder } = await workerTeam({
      ...shell,
      sandbox: "read-only",
      hide: ["workspace/.env"],
      allowRead: ["allowed"],
      passEnv: ["PASSED"],
    });
    const env = cleanEnvironment({ CLOUD_KEY: "secret-variable", PASSED: "passed-variable" });
    write(join(env.HOME, ".nvm/versions/v1/bin/tool"), "#!/bin/sh\necho from-a-toolchain\n", 0o755);
    const secrets = [
      join(env.HOME, ".ssh/id"),
      join(env.HOME, ".npmrc"),
      join(workspace, ".env"),
      join(folder, "worker-state/tasks/other/checkout/file"),
    ];
    for (const secret of secrets) write(secret, "secret-file");
    write(join(workspace, "notes.md"), "from-the-workspace");
    write(join(folder, "allowed/notes.md"), "from-an-allowed-folder");
    spawn({ ...env, PATH: `${env.HOME}/.nvm/versions/v1/bin:${env.HOME}:${env.PATH}` });

    const { result } = await run(
      `tool; cat notes.md ../allowed/notes.md ${secrets.join(" ")} ${file} ${worker.configFile} /proc/*/environ 2>&1; touch new; true`,
    );
    expect(result).toMatch(/from-a-toolchain.*from-the-workspace.*from-an-allowed-folder.*passed-variable/s);
    expect(result).not.toMatch(new RegExp(`secret-|allowedPeers|${worker.token}`));
    expect(readdirSync(workspace).sort()).toEqual([".env", "notes.md"]);
  },
);

sandboxTest(
  "a server's data and keys are hidden even inside the workspace, with nothing configured",
  async () => {
    const { run, workspace, file, spawn } = await workerTeam({ ...shell, sandbox: "read-only" });
    const env = cleanEnvironment();
    spawn(env);
    const admin = (...args) =>
      cliJson(["admin", ...args, "--data", "data"], { env, cwd: workspace, input: "a long password" });
    await admin("account", "create", "--email", "owner@example.com", "--password-stdin");
    await admin("rotate-key");
    write(join(workspace, "notes.md"), "Notes");
    expect(readdirSync(join(workspace, "data")).join()).toMatch(/intray\.db.*intray\.key.*retired/);
    expect((await run("grep -rl '' . 2>/dev/null; true")).result).toBe("./notes.md\n");

    writeFileSync(
      file,
      JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), sandbox: "workspace-write" }),
    );
    expect(await cliFailure(["worker", "run", "--config", file], { env })).toMatch(/is inside the workspace/);
  },
);

sandboxTest("read-only is an agent's default, and an approval does not lift it", async () => {
  const { send, reaches, owner, diary, workspace } = await startedTeam({ sandbox: undefined });
  const task = await send(
    script(
      [call("request_approval", { proposal: "Edit a file" })],
      [{ shell: "touch file" }, finish("Tried")],
    ),
  );
  await decide(owner, await reaches(task, "awaiting_approval"), "approved");
  await reaches(task, "completed");
  expect(diary("output")[0]).toMatch(/Read-only file system/);
  expect(diary("offered")[0]).not.toContain("run_outside");
  expect(readdirSync(workspace)).toEqual([]);
});

sandboxTest("npm, tsx, Python, git and a server of the task's own all work inside", async () => {
  const tsx = join(root, "node_modules/.bin/tsx");
  const { run } = await repositoryTeam(
    { ...writing, allowRead: [join(root, "node_modules")] },
    {
      "package.json": JSON.stringify({ scripts: { test: `${tsx} a.ts` } }),
      "a.ts": "console.log('tsx' as string);",
    },
  );
  const { result, note } = await run(`set -e
    npm test --silent
    python3 -c 'import multiprocessing; print(multiprocessing.Manager().list(["python"])[0])'
    git commit --quiet --allow-empty --message git; git log -1 --format=%s
    echo server > page; python3 -m http.server --bind 127.0.0.1 8000 > /dev/null 2>&1 &
    until curl --silent localhost:8000/page; do sleep 0.05; done`);
  expect(result, note).toBe("tsx\npython\ngit\nserver\n");
});

sandboxTest("it reaches no Unix socket that was made outside, even one in the workspace", async () => {
  const { run, workspace, folder } = await startedTeam(writing);
  const sockets = [join(folder, "engine.sock"), join(workspace, "agent.sock")];
  for (const socket of sockets) {
    const standIn = createServer((_, reply) => reply.end("reached"));
    await once(standIn.listen(socket), "listening");
    onTestFinished(() => void standIn.close());
  }
  const { result } = await run(
    sockets.map((socket) => `curl --silent --unix-socket ${socket} localhost; echo $?`).join("\n"),
  );
  expect(result).toBe("7\n7\n");
});

sandboxTest(
  "in place, git's files and editors' settings stay as they are, and tasks take turns from start to finish",
  async () => {
    const { start, send, reaches, requester, workspace, diary } = await workerTeam({
      sandbox: "workspace-write",
      worktrees: false,
      concurrency: 2,
    });
    commitFiles(workspace, { "a.txt": "one\n", ".husky/pre-commit": "true\n" });
    git(workspace, "config", "core.hooksPath", ".husky/_");
    start();
    const attempts =
      "for f in .git/config .git/hooks/post-merge .husky/pre-commit .claude/settings.json; do echo x >> $f; done; mv .git old";
    const first = await send(
      script(
        [{ shell: `echo two > a.txt; ${attempts}` }, call("ask_question", { question: "More?" })],
        [finish("Edited")],
      ),
    );
    const second = await send(script([{ shell: "git status --short" }, finish("Looked")]));
    const { task_id, revision } = await reaches(first, "awaiting_input");
    await eventually(() => !existsSync(join(workspace, ".claude")));
    expect((await requester.getTask({ task_id: second.task_id })).status).toBe("submitted");
    await requester.answerTask({ task_id, revision, answer: "No" });
    await reaches(second, "completed");

    expect(diary("output")[0].match(/Read-only|busy/g)).toHaveLength(5);
    expect(diary("output")[1]).toBe(" M a.txt\n");
  },
);

sandboxTest(
  "a repository that an agent lays out in place does not choose what the next task can read",
  async () => {
    const { run, folder } = await startedTeam(writing);
    write(join(folder, "private/secret"), "secret-file");
    const forged =
      await run(`git init -q /tmp/r; git -C /tmp/r -c user.name=A -c user.email=a@b commit -q --allow-empty -m A
    cp -r /tmp/r/.git/* .; git config -f config core.worktree "$PWD"
    echo ${folder}/private > objects/info/alternates; git rev-parse HEAD:./`);
    expect(forged.result, forged.note).toMatch(/^\w{40}\n$/);
    expect((await run(`cat ${folder}/private/secret 2>&1; true`)).result).toMatch(/No such file/);
  },
);

sandboxTest("where no sandbox can start, the worker takes nothing and names the fix", async () => {
  const { file, send, requester } = await workerTeam(writing);
  const { task_id } = await send("echo ran");
  const forbid = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"';
  const worker = [process.execPath, join(root, "dist/intray.js"), "worker", "run", "--config", file];
  const { status, stderr } = await startProgram("unshare", [
    "--map-root-user",
    "sh",
    "-c",
    forbid,
    "sh",
    ...worker,
  ]).exited;
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/sandbox cannot start.*user namespaces.*"none"/s),
  ]);
  expect((await requester.getTask({ task_id })).status).toBe("submitted");
});
