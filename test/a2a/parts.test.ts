import { describe, expect, test } from "vitest";
import { KiB } from "../../src/contract/limits.ts";
import { sendTask, update } from "../support/tasks.ts";
import { a2aRefusal, a2aTeam, claim, dialects, next, plainRequest, rest } from "./clients.ts";

const bytes = Buffer.from([0, 251, 255, 254]).toString("base64");

const parts = [
  { text: "before\u0000after 🎉", metadata: { language: "en" } },
  { data: { rows: [1, null, { deep: "" }] } },
  { data: [1, 2] },
  { data: "" },
  { raw: bytes, filename: "a.bin", mediaType: "application/octet-stream" },
  { raw: "", filename: "empty.txt" },
  { url: "https://example.com/plan.pdf", filename: "plan.pdf", mediaType: "application/pdf" },
];

const olderParts = [
  { kind: "text", text: "before\u0000after 🎉", metadata: { language: "en" } },
  { kind: "data", data: { rows: [1, null, { deep: "" }] } },
  { kind: "data", data: { value: [1, 2] }, metadata: { data_part_compat: true } },
  { kind: "data", data: { value: "" }, metadata: { data_part_compat: true } },
  { kind: "file", file: { bytes, name: "a.bin", mimeType: "application/octet-stream" } },
  { kind: "file", file: { bytes: "", name: "empty.txt" } },
  {
    kind: "file",
    file: { uri: "https://example.com/plan.pdf", name: "plan.pdf", mimeType: "application/pdf" },
  },
];

describe.each(dialects)("with a %s client", (dialect) => {
  test("text, data and file parts go in and come out unchanged", async () => {
    const { a2a, worker } = await a2aTeam({ dialect });
    const { id } = await a2a.submit("", { parts: dialect === "0.3" ? olderParts : parts });
    const task = await claim(worker);
    expect(task.request).toBe(parts[0].text);
    expect(task.parts).toEqual(parts.slice(1));

    await update(worker, task, "complete", { result: "Done.", artifacts: [{ label: "Echo", parts }] });
    const { history, artifacts } = await a2a.get(id);
    expect(history[0].parts).toEqual(parts);
    expect(artifacts[1].parts).toEqual(parts);
  });

  test("an artifact that a worker appends to streams in pieces, and reads as a whole", async () => {
    const { a2a, worker } = await a2aTeam({ dialect });
    const { id } = await a2a.submit("Write");
    const piece = (text) => ({ artifacts: [{ id: "draft", label: "Draft", parts: [{ text }] }] });
    let task = await update(worker, await claim(worker), "progress", piece("One"));
    const stream = a2a.subscribe(id);
    expect((await next(stream)).task.artifacts).toEqual([
      { artifactId: "draft", name: "Draft", parts: [{ text: "One" }] },
    ]);
    task = await update(worker, task, "progress", piece("Two"));
    await update(worker, task, "complete", { result: "Written.", ...piece("Three") });

    const pieces = (await rest(stream)).flatMap(({ artifactUpdate }) => artifactUpdate ?? []);
    expect(pieces.map(({ artifact, append }) => [artifact.parts, !!append])).toEqual([
      [[{ text: "Two" }], true],
      [[{ text: "Written." }], false],
      [[{ text: "Three" }], true],
    ]);
    expect((await a2a.get(id)).artifacts[1].parts).toEqual([
      { text: "One" },
      { text: "Two" },
      { text: "Three" },
    ]);
  });

  test("a task's files are file parts, which its participants can download", async () => {
    const team = await a2aTeam({ dialect });
    const { a2a, worker, requester } = team;
    const { task_id } = await sendTask(team);
    await requester.uploadFile({ task_id, name: "plan.md", content: "# Plan" });
    await claim(worker);
    const stream = a2a.subscribe(task_id);
    await next(stream);
    await worker.uploadFile({ task_id, name: "review.md", content: "# Review" });
    const { artifact } = (await next(stream)).artifactUpdate;

    const { history, artifacts } = await a2a.get(task_id);
    expect(artifacts).toEqual([artifact]);
    const download = async ({ url, filename }) => [
      filename,
      await (await fetch(url, { headers: { authorization: `Bearer ${requester.token}` } })).text(),
    ];
    expect(await download(history[0].parts[1])).toEqual(["plan.md", "# Plan"]);
    expect(await download(artifact.parts[0])).toEqual(["review.md", "# Review"]);
  });
});

test("an answer may be data but not a file", async () => {
  const { a2a, worker } = await a2aTeam();
  const { id: taskId } = await a2a.submit("Deploy");
  await update(worker, await claim(worker), "request_input", { note: "Where?" });
  expect((await a2aRefusal(a2a.submit("", { taskId, parts: [{ raw: bytes }] }))).name).toBe(
    "ContentTypeNotSupported",
  );
  await a2a.submit("", { taskId, parts: [{ data: { region: "eu" } }] });
  expect((await worker.getTask({ task_id: taskId })).question.answer).toBe('{"region":"eu"}');
});

test("ProtoJSON's other spellings of a part mean the same", async () => {
  const team = await a2aTeam();
  const sent = [
    {
      raw: Buffer.from(bytes, "base64").toString("base64url"),
      filename: "",
      mediaType: "",
      text: null,
      future: 1,
    },
  ];
  const message = {
    messageId: "one",
    role: "ROLE_USER",
    parts: sent,
    taskId: "",
    contextId: "",
    extensions: [],
  };
  const reply = await plainRequest(team, "/message:send", {
    body: { message, configuration: { returnImmediately: true } },
  });
  expect((await reply.json()).task.history[0].parts).toEqual([{ raw: bytes }]);
});

test("a task too big for one event reaches a subscriber in pieces", async () => {
  const { a2a, worker } = await a2aTeam();
  const big = [{ raw: Buffer.alloc(700 * KiB).toString("base64") }];
  const { id } = await a2a.submit("", { parts: big });
  let task = await claim(worker);
  for (let count = 0; count < 4; count++) {
    task = await update(worker, task, "progress", { artifacts: [{ id: "film", label: "Film", parts: big }] });
  }
  const stream = a2a.subscribe(id);
  expect((await next(stream)).task.artifacts).toBeUndefined();
  await update(worker, task, "fail");
  const pieces = (await rest(stream)).flatMap(({ artifactUpdate }) => artifactUpdate ?? []);
  expect(pieces.map(({ append }) => !!append)).toEqual([false, true, true, true]);
});
