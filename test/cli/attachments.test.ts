import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { team } from "../support/intray.ts";
import { workingTask } from "../support/tasks.ts";
import { shellOf } from "./support.ts";

test("files go out with a task and come back with its result", async () => {
  const { requester, worker } = await team();
  const [asker, doer] = [shellOf(requester), shellOf(worker)];
  const bytes = randomBytes(3_000_000);
  const files = ["--attach", asker.save("scan.bin", bytes), "--attach", asker.save("empty.txt", "")];
  const create = [
    "task",
    "create",
    "--to",
    "worker",
    "--title",
    "Read",
    "--request",
    "It",
    "--request-key",
    "k",
    ...files,
  ];
  const claim = worker.claimTask({ wait_seconds: 50 });

  expect(await asker.seen(create)).toMatch(/█+░+ 1.0 MiB of 2.9 MiB scan.bin/);
  const { task_id, files: received } = (await claim).task;
  expect(received.map(({ name }) => name)).toEqual(["scan.bin", "empty.txt"]);
  expect(await asker.json(create)).toMatchObject({ task_id, duplicate: true, files: received });

  await doer.json(["task", "download", task_id]);
  expect(readFileSync(join(doer.cwd, `task-${task_id}`, "scan.bin")).equals(bytes)).toBe(true);
  const reply = ["--action", "complete", "--result", "Read", "--attach", doer.save("notes.md", "Fine")];
  expect((await doer.json(["task", "update", task_id, ...reply])).files[2]).toMatchObject({
    uploaded_by: "worker",
  });
});

test("a download overwrites nothing, and repeating it adds nothing", async () => {
  const agents = await team();
  const { task_id } = await workingTask(agents);
  const long = `${"é".repeat(250)}.md`;
  for (const [name, content] of [
    ["notes.md", "first"],
    ["notes.md", "second"],
    [long, "third"],
  ]) {
    await agents.worker.uploadFile({ task_id, name, content });
  }
  const shell = shellOf(agents.requester);
  shell.save("notes.md", "mine");
  await shell.json(["task", "download", task_id, "--out", "."]);
  await shell.json(["task", "download", task_id, "notes.md", "--out", "."]);

  const held = readdirSync(shell.cwd).map((name) => [name, readFileSync(join(shell.cwd, name), "utf8")]);
  expect(Object.fromEntries(held)).toEqual({
    "notes.md": "mine",
    "notes (2).md": "first",
    "notes (3).md": "second",
    [`${"é".repeat(126)}.md`]: "third",
  });
  expect(await shell.failure(["task", "download", task_id, "note.md"])).toContain("Its files: notes.md");
});

test("a file that cannot be sent stops the task from being made", async () => {
  const { requester, worker } = await team();
  const shell = shellOf(requester);
  const create = (path) =>
    shell.failure([
      "task",
      "create",
      "--to",
      "worker",
      "--title",
      "Read",
      "--request",
      "It",
      "--attach",
      path,
    ]);
  truncateSync(join(shell.cwd, shell.save("huge.bin", "")), 101 * 2 ** 20);
  expect(await create("huge.bin")).toContain("at most 100.0 MiB");
  expect(await create("absent.txt")).toContain("absent.txt does not exist");
  expect(await create(".")).toContain("not a regular file");
  expect((await worker.listTasks()).tasks).toEqual([]);
});

test("bytes that are cut short or altered on the way leave no file", async () => {
  const files = ["cut", "altered"].map((name) => ({ file_id: name, name, size: 5, sha256: "0".repeat(64) }));
  const faulty = createServer(({ url }, reply) => {
    if (url.endsWith("/cut"))
      reply.writeHead(200, { "content-length": 5 }).write("he", () => reply.destroy());
    else reply.end(url.endsWith("/altered") ? "hello" : JSON.stringify({ task_id: "1", files }));
  });
  await once(faulty.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => faulty.close());
  const shell = shellOf({ configFile: "mine.json" });
  shell.save("mine.json", { url: `http://127.0.0.1:${faulty.address().port}`, token: "x".repeat(43) });

  // Many at once, since on a busy machine the cut can come before the file has been opened.
  await Promise.all(
    ["altered", ...Array(10).fill("cut")].map(async (name) =>
      expect(await shell.failure(["task", "download", "1", name])).toContain(`${name} did not arrive whole`),
    ),
  );
  expect(readdirSync(join(shell.cwd, "task-1"))).toEqual([]);
});
