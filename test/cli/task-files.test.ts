import { expect, test } from "vitest";
import { team } from "../support/intray.ts";
import { shellOf } from "./support.ts";

function taskFor(worker, changes = {}) {
  return {
    recipient_id: worker.id,
    title: "café",
    request: "Read the menu and list its mistakes.",
    request_key: "menu_001",
    expires_at: new Date(Date.now() + 86_400_000).toISOString(),
    ...changes,
  };
}

test("a task is sent, started and cancelled with files, and each is safe to send again", async () => {
  const { requester, worker } = await team();
  const [asker, doer] = [shellOf(requester), shellOf(worker)];
  const { task_id } = await asker.json([
    "task",
    "create",
    "--file",
    asker.save("task.json", taskFor(worker)),
  ]);

  const start = {
    task_id,
    revision: 1,
    request_key: "start_001",
    action: "start",
    note: "Reading",
    progress: 10,
  };
  const update = ["task", "update", "--file", doer.save("update.json", start)];
  expect(await doer.json(update)).toMatchObject({ status: "working", progress: 10, duplicate: false });

  const input = JSON.stringify({ task_id, revision: 2, request_key: "cancel_001", note: "No need" });
  expect(await asker.json(["task", "cancel", "--file", "-"], { input })).toMatchObject({ revision: 3 });
  expect(await doer.json(update)).toMatchObject({
    status: "cancel_requested",
    applied_revision: 2,
    duplicate: true,
  });
});

test("a file gives the same task however it was saved, unless its encoding would be a guess", async () => {
  const { requester, worker } = await team();
  const shell = shellOf(requester);
  const text = JSON.stringify(taskFor(worker), undefined, 2);
  const create = (bytes) => ["task", "create", "--file", shell.save("task.json", bytes)];

  const { task_id, title } = await shell.json(create(text));
  expect(title).toBe("café");
  for (const bytes of [
    `\ufeff${text}`,
    text.replaceAll("\n", "\r\n"),
    Buffer.from(`\ufeff${text}\r\n`, "utf16le"),
  ]) {
    expect(await shell.json(create(bytes))).toMatchObject({ task_id, duplicate: true });
  }
  expect(await shell.failure(create(Buffer.from(text, "latin1")))).toMatch(/task.json.*Save it as UTF-8/);
});

test("a faulty file is named with its fault, and sends nothing", async () => {
  const { requester, worker } = await team();
  const shell = shellOf(requester);
  const text = JSON.stringify(taskFor(worker), undefined, 2);
  const faults = [
    [text.replace(/\n}$/, ",\n}"), "trailing comma"],
    [`// for the reviewer\n${text}`, "comment"],
    [`\`\`\`json\n${text}\n\`\`\``, "code fence"],
    ["", "empty"],
    [`[${text}]`, "one JSON object"],
    [
      taskFor(worker, { expires_at: "PUT_A_UTC_TIME_HERE" }),
      "expires_at must be a time .* Replace the placeholder",
    ],
    [taskFor(worker, { titel: "x" }), "titel is not a known field"],
  ];
  for (const [content, cause] of faults) {
    const message = await shell.failure(["task", "create", "--file", shell.save("task.json", content)]);
    expect(message).toMatch(new RegExp(`task.json.*${cause}`));
  }
  expect(await shell.failure(["task", "create", "--file", "other.json"])).toContain(
    "other.json does not exist",
  );
  expect((await worker.listTasks()).tasks).toEqual([]);
});

test("a queue's file holds bare arguments, or the tool's action and arguments", async () => {
  const { requester } = await team({ permissions: ["task_manage"] });
  const shell = shellOf(requester);
  const bare = shell.save("create.json", { name: "Notes", ttlMs: null });
  const { taskId } = await shell.json([
    "queue",
    "create",
    "--file",
    bare,
    "--start-working",
    "--metadata",
    '{"a": 1}',
  ]);
  const update = { action: "update", arguments: { taskId, state: "completed", result: { pages: 2 } } };
  shell.save("update.json", update);

  expect(await shell.failure(["queue", "delete", "--file", "update.json"])).toContain(
    "for the action update",
  );
  await shell.json(["queue", "update", "--file", "update.json"]);
  expect(await shell.json(["queue", "get", taskId])).toMatchObject({
    metadata: { a: 1 },
    result: { pages: 2 },
    history: [{ state: "working" }, { state: "completed" }],
  });
  expect(await shell.json(["queue", "delete", taskId])).toEqual({ deleted: true });
});
