import { expect, test } from "vitest";
import { HOUR, KiB } from "../../src/contract/limits.ts";
import { answer, refusal, refused, reread, sendTask, update, workingTask } from "../support/tasks.ts";
import { mcpPost, send } from "./support/http.ts";
import { fromNow, onSharedServer } from "./support/shared-server.ts";

const nested = (levels) => (levels === 0 ? 1 : { inner: nested(levels - 1) });
const invalid = (field) => ({ code: "invalid_argument", field, message: expect.stringContaining(field) });

/** Text of exactly that many bytes, in half as many characters. */
const bytes = (count) => "é".repeat(count >> 1) + "e".repeat(count & 1);
const characters = (count) => "😀".repeat(count);

const reporting = (action, fields) => async (team, value) =>
  update(team.worker, await workingTask(team), action, fields(value));

const sizeLimits = [
  ["title", 200, (team, size) => sendTask(team, { title: characters(size) })],
  ["request", 64 * KiB, (team, size) => sendTask(team, { request: bytes(size) })],
  ["request_key", 200, (team, size) => sendTask(team, { request_key: characters(size) })],
  ["note", 16 * KiB, reporting("progress", (size) => ({ note: bytes(size) }))],
  ["result", 256 * KiB, reporting("complete", (size) => ({ result: bytes(size) }))],
  ["lease_seconds", 3600, (team, lease_seconds) => workingTask(team, { lease_seconds })],
  [
    "text",
    16 * KiB,
    ({ worker }, size) => worker.sendMessage({ recipient_id: worker.id, text: bytes(size) }),
  ],
  ["name", 200, ({ worker }, size) => worker.queueCreate({ name: characters(size) })],
  [
    "description",
    4000,
    ({ worker }, size) => worker.queueCreate({ name: "One", description: characters(size) }),
  ],
  [
    "metadata",
    16 * KiB,
    ({ worker }, size) => worker.queueCreate({ name: "One", metadata: { a: bytes(size - 8) } }),
  ],
  ["metadata", 32, ({ worker }, levels) => worker.queueCreate({ name: "One", metadata: nested(levels) })],
];

onSharedServer(
  () => {
    test.for(sizeLimits)("%s may reach %i and no further", async ([field, limit, call], team) => {
      await call(team, limit);
      expect(await refusal(call(team, limit + 1))).toMatchObject(invalid(field));
    });

    test("the deepest value that a field allows fits inside an MCP call", async ({ intray, worker }) => {
      const { taskId } = await worker.queueCreate({ name: "Deep" });
      const artifacts = [{ parts: [{ data: nested(32) }] }];
      const call = { action: "update", arguments: { taskId, state: "completed", artifacts } };
      const { body } = await mcpPost(intray, worker, "tools/call", {
        name: "agent_profile_tasks",
        arguments: call,
      });
      expect(body.result.structuredContent.artifacts).toMatchObject(artifacts);
    });

    test("numbers and lists sent as text are taken, and mean the same as the clean form", async (team) => {
      const task = await workingTask(team);
      const artifacts = [{ label: "Draft", url: "https://example.com/draft" }];
      const report = (revision, fields) =>
        update(team.worker, { ...task, revision }, "progress", { request_key: "half", ...fields });
      expect(await report("2", { progress: "40", artifacts: JSON.stringify(artifacts) })).toMatchObject({
        progress: 40,
        artifacts,
      });
      expect((await report(2, { progress: 40, artifacts })).duplicate).toBe(true);
      for (const revision of ["two", "2.5", "[2]", "", true]) {
        expect(await refusal(report(revision))).toMatchObject(invalid("revision"));
      }
    });

    test("booleans and objects sent as text are taken, but text that looks like JSON stays text", async ({
      worker,
    }) => {
      const sent = {
        name: "42",
        description: "null",
        startWorking: "true",
        metadata: '{"count":"2"}',
        ttlMs: "5",
      };
      expect(
        await worker.agentProfileTasks({ action: "create", arguments: JSON.stringify(sent) }),
      ).toMatchObject({
        name: "42",
        description: "null",
        state: "working",
        metadata: { count: "2" },
        ttlMs: 5,
      });
      expect((await worker.queueCreate({ name: "Later", startWorking: "false" })).state).toBe("submitted");
    });

    test("null, empty text and no arguments at all count as omitted", async (team) => {
      const { intray, worker } = team;
      const task = await workingTask(team, { progress: 40 });
      const list = await worker.listTasks();
      for (const sent of [
        undefined,
        {},
        { after: null, limit: null },
        { after: "", status: "", limit: "" },
      ]) {
        const { body } = await mcpPost(intray, worker, "tools/call", { name: "list_tasks", arguments: sent });
        expect(body.result.structuredContent).toEqual(list);
      }
      expect((await send(intray, "GET /v1/tasks?after=&limit=&role=", worker)).body).toEqual(list);

      const report = (fields) => update(worker, task, "progress", { request_key: "quiet", ...fields });
      const blanks = (blank) => ({
        progress: blank,
        note: blank,
        result: blank,
        artifacts: blank,
        attempt: blank,
      });
      expect((await report(blanks(null))).progress).toBe(40);
      for (const same of [blanks(""), {}]) expect((await report(same)).duplicate).toBe(true);
    });

    test("an id in capitals or with stray spaces is the same id", async (team) => {
      const sloppy = (id) => ` ${id.toUpperCase()}\n`;
      const task = await sendTask(team, { recipient_id: sloppy(team.worker.id), request_key: "one" });
      expect((await sendTask(team, { request_key: "one" })).duplicate).toBe(true);
      expect((await reread(team, { task_id: sloppy(task.task_id) })).task_id).toBe(task.task_id);
      expect((await team.worker.claimTask({ from: [sloppy(team.requester.id)] })).task.task_id).toBe(
        task.task_id,
      );
      expect(await refusal(reread(team, { task_id: "TASK_ID" }))).toMatchObject(invalid("task_id"));
    });

    test("a time needs its zone, and must exist", async (team) => {
      const soon = fromNow(team.intray, HOUR);
      const impossible = `${soon.slice(0, 8)}32${soon.slice(10)}`;
      for (const expires_at of [
        soon.slice(0, -1),
        soon.slice(0, 10),
        impossible,
        Date.parse(soon),
        "tomorrow",
      ]) {
        expect(await refusal(sendTask(team, { expires_at }))).toMatchObject(invalid("expires_at"));
      }
    });

    test("an unknown field is refused by name, wherever it is", async (team) => {
      const { intray, worker } = team;
      const task = await workingTask(team);
      expect(await refusal(sendTask(team, { title: undefined, titel: "Review" }))).toMatchObject(
        invalid("titel"),
      );
      expect(await refusal(worker.listTasks({ cursor: "1" }))).toMatchObject(invalid("cursor"));
      const artifacts = [{ label: "Draft", href: "https://example.com" }];
      expect(await refusal(update(worker, task, "progress", { artifacts }))).toMatchObject(
        invalid("artifacts[0].href"),
      );
      for (const name of ["__proto__", "constructor"]) {
        const { body } = await send(intray, "POST /v1/invitations", {
          token: worker.token,
          body: `{"${name}":{}}`,
        });
        expect(body.error).toMatchObject(invalid(name));
      }
    });

    test("metadata keeps every key, even __proto__", async ({ intray, worker }) => {
      const metadata = '{"__proto__":{"admin":true},"":1,"a.b":[]}';
      const sent = { token: worker.token, body: `{"name": "Odd keys", "metadata": ${metadata}}` };
      const { body } = await send(intray, "POST /v1/queue/tasks", sent);
      expect(JSON.stringify(body.metadata)).toBe(metadata);
    });

    test("required text may be neither missing nor blank", async (team) => {
      const { requester, worker } = team;
      const task = await workingTask(team);
      for (const blank of [undefined, null, "", " \r\n\t\u00a0"]) {
        for (const [field, call] of [
          ["title", () => sendTask(team, { title: blank })],
          ["request", () => sendTask(team, { request: blank })],
          ["result", () => update(worker, task, "complete", { result: blank })],
          ["note", () => update(worker, task, "request_approval", { note: blank })],
          ["note", () => update(worker, task, "request_input", { note: blank })],
          ["answer", () => answer(requester, task, blank ?? null)],
          ["name", () => worker.queueCreate({ name: blank })],
        ]) {
          expect(await refusal(call())).toMatchObject(invalid(field));
        }
        // Sent by hand, since the client would make up a key.
        const claim = { token: worker.token, body: { request_key: blank } };
        expect((await send(team.intray, "POST /v1/claims", claim)).body.error).toMatchObject(
          invalid("request_key"),
        );
      }
    });

    test("a field that does not belong to the action is refused, not dropped", async (team) => {
      const task = await workingTask(team);
      for (const [action, field, value] of [
        ["progress", "result", "Done"],
        ["fail", "result", "Half done"],
        ["request_approval", "options", ["Yes"]],
      ]) {
        const call = update(team.worker, task, action, { note: "Note", [field]: value });
        expect(await refusal(call)).toMatchObject(invalid(field));
      }
    });

    test("a link must be HTTPS, with no user name or password", async (team) => {
      const task = await workingTask(team);
      for (const url of [
        "http://example.com",
        "javascript:alert(1)",
        "file:///etc/passwd",
        "https://user@example.com",
        "https://:secret@example.com",
        "https://example.com\\@example.org",
        "https://",
        "//example.com",
      ]) {
        for (const artifact of [{ url }, { parts: [{ url }] }]) {
          const artifacts = [{ label: "Link", ...artifact }];
          expect(
            await refused(update(team.worker, task, "complete", { result: "Done", artifacts })),
            url,
          ).toBe("invalid_argument");
        }
      }
    });
  },
  { permissions: ["task_manage"] },
);
