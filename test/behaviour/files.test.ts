import { createHash, randomBytes } from "node:crypto";

import { request } from "node:http";
import { buffer, json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { DAY, MiB, SECOND } from "../../src/contract/limits.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import {
  attach,
  complete,
  decide,
  refusal,
  refused,
  reread,
  sendTask,
  update,
  workingTask,
} from "../support/tasks.ts";
import { browserOf, send } from "./support/http.ts";
import { onEachEngine, pairOf } from "./support/shared-server.ts";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const plans = { ...defaultPlans, standard: { ...defaultPlans.standard, file_bytes: 3 * MiB } };

/** An upload whose bytes the test writes by hand. With no length given, it is sent in chunks. */
function openUpload({ url }, { token }, { task_id }, headers = {}) {
  const upload = request(`${url}/v1/tasks/${task_id}/files?name=slow.bin`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, ...headers },
  });
  upload.on("error", () => {}).flushHeaders();
  onTestFinished(() => void upload.destroy());
  const reply = new Promise((resolve) => upload.once("response", (response) => resolve(json(response))));
  return { upload, reply };
}

/** The bytes that the store holds for each file of a task, attached or not. */
function stored({ services }, { task_id }) {
  const query = services.store.db.selectFrom("files").select("size").where("task_id", "=", task_id);
  return expect.poll(async () => (await query.execute()).map(({ size }) => size), {
    interval: 5,
    timeout: 20_000,
  });
}

onEachEngine(
  () => {
    test("either participant attaches bytes, which come back the same after a restart", async (team) => {
      const { intray, requester, worker } = team;
      const task = await workingTask(team);
      const contents = [randomBytes(2 * MiB + 1), Buffer.from('{"not": "parsed"'), Buffer.alloc(0)];
      const { body: first } = await send(
        intray,
        `POST /v1/tasks/${task.task_id}/files?name=caf%C3%A9+1.bin`,
        {
          token: requester.token,
          body: contents[0],
        },
      );
      expect(first).toMatchObject({
        file_id: expect.stringMatching(/^[0-9a-f]{32}$/),
        size: 2 * MiB + 1,
        sha256: sha256(contents[0]),
      });
      await attach(worker, task, "a.json", contents[1]);
      await attach(worker, task, "empty", contents[2]);

      await intray.restart();
      const { files } = await reread(team, task);
      expect(files.map(({ name, uploaded_by }) => [name, uploaded_by])).toEqual([
        ["café 1.bin", "requester"],
        ["a.json", "worker"],
        ["empty", "worker"],
      ]);
      for (const [index, { file_id }] of files.entries()) {
        const bytes = await buffer(await worker.downloadFile({ task_id: task.task_id, file_id }));
        expect(sha256(bytes)).toBe(sha256(contents[index]));
      }
    });

    test("only the participants and their owners can read a file, and only through its own task", async (shared) => {
      const { intray, owner, neighbour, worker: stranger } = shared;
      const team = await pairOf(intray, owner, neighbour);
      const task = await workingTask(team);
      const { file_id } = await attach(team.worker, task);
      const statusFor = async (options, { task_id } = task) =>
        (await send(intray, `GET /v1/tasks/${task_id}/files/${file_id}`, options)).status;
      const asPerson = async (person) => ({ headers: await browserOf(intray, person) });

      for (const reader of [team.requester, team.worker, await asPerson(owner), await asPerson(neighbour)]) {
        expect(await statusFor(reader)).toBe(200);
      }
      expect([await statusFor({}), await statusFor(stranger)]).toEqual([401, 404]);
      expect(await statusFor(stranger, await sendTask(shared))).toBe(404);
      expect(await refused(attach(stranger, task))).toBe("task_not_found");
    });

    test("a download is never a page, whatever its name and content", async (team) => {
      const task = await sendTask(team);
      const { file_id } = await attach(team.requester, task, 'page"; x=.html', "<script>alert(1)</script>");
      const { headers } = await send(
        team.intray,
        `GET /v1/tasks/${task.task_id}/files/${file_id}`,
        team.worker,
      );
      expect(headers).toMatchObject({
        "content-type": "application/octet-stream",
        "content-disposition": 'attachment; filename="page\\"; x=.html"',
        "x-content-type-options": "nosniff",
        "content-security-policy": expect.stringContaining("sandbox"),
      });
    });

    test("a name can never choose a path", async (team) => {
      const task = await sendTask(team);
      for (const name of [
        "../key",
        "/etc/passwd",
        "a\\b",
        "..",
        ".",
        " ",
        "a\0b",
        "a\r\nb",
        "\u202egpj.exe",
        "n".repeat(256),
      ]) {
        expect(await refusal(attach(team.requester, task, name)), name).toMatchObject({
          code: "invalid_argument",
          field: "name",
        });
      }
    });

    test("a repeated upload is one file, even after the task has finished", async (team) => {
      const task = await workingTask(team);
      const upload = (content) => attach(team.worker, task, "notes.txt", content, { request_key: "notes" });
      const [first, second] = await Promise.all([upload("Same"), upload("Same")]);
      await complete(team.worker, task);
      expect([second.file_id, (await upload("Same")).file_id]).toEqual([first.file_id, first.file_id]);
      expect(await refused(upload("Other"))).toBe("idempotency_conflict");
      expect(await refused(attach(team.worker, task))).toBe("task_already_finished");
      await stored(team.intray, task).toEqual([4]);
    });

    test("a worker cannot complete unaware of a file that the requester added", async (team) => {
      const task = await workingTask(team);
      await attach(team.requester, task);
      await attach(team.worker, task);
      expect(await refused(complete(team.worker, task))).toBe("task_revision_conflict");
    });

    test("a task that awaits files is blocked until its requester has attached them", async (team) => {
      const task = await sendTask(team, { awaits_files: 2 });
      await attach(team.requester, task);
      await attach(team.worker, task);
      expect(await team.worker.claimTask()).toEqual({ task: null });
      await attach(team.requester, task);
      expect((await team.worker.claimTask()).task.task_id).toBe(task.task_id);
    });

    test("an approval covers the files as they were, even against an upload that was under way", async (team) => {
      const { intray, owner, requester, worker } = team;
      const task = await workingTask(team);
      const { file_id } = await attach(worker, task);
      const { upload, reply } = openUpload(intray, worker, task);
      await stored(intray, task).toHaveLength(2);
      const asked = await update(worker, task, "request_approval", { note: "Publish the file" });
      upload.end("Swapped in");
      expect((await reply).error.code).toBe("approval_pending");

      await decide(owner, asked, "approved");
      expect(await refused(attach(requester, task))).toBe("invalid_task_transition");
      await attach(worker, task, "receipt.txt");
      expect((await reread(team, task)).approval.file_ids).toEqual([file_id]);
    });

    test("an earlier attempt cannot attach", async (team) => {
      const task = await sendTask(team, { max_attempts: 2 });
      await team.worker.claimTask({ lease_seconds: 10 });
      await team.intray.advance(10 * SECOND);
      await team.worker.claimTask();
      expect(await refused(attach(team.worker, task))).toBe("stale_attempt");
      expect((await attach(team.worker, task, "new.txt", "New", { attempt: 2 })).size).toBe(3);
    });

    test("a cut-off upload leaves nothing behind", async (team) => {
      const task = await sendTask(team);
      const before = (await team.owner.getAccount()).usage;
      const { upload } = openUpload(team.intray, team.requester, task, { "content-length": 9 * MiB });
      upload.write(randomBytes(5 * MiB));
      await stored(team.intray, task).toSatisfy(([size]) => size > 0);
      upload.destroy();
      await stored(team.intray, task).toEqual([]);
      expect((await team.owner.getAccount()).usage).toEqual(before);
      expect((await reread(team, task)).revision).toBe(1);
    });

    test("a file over 100 MiB is refused before it is sent", async (team) => {
      const task = await sendTask(team);
      const { reply } = openUpload(team.intray, team.requester, task, { "content-length": 100 * MiB + 1 });
      expect((await reply).error).toMatchObject({
        code: "too_large",
        message: expect.stringContaining("100 MiB"),
      });
      await stored(team.intray, task).toEqual([]);
    });

    test("files count against the requester's quota, with or without a stated length, until the task is erased", async (shared) => {
      const { intray, neighbour } = shared;
      const owner = await intray.person({ plan: "standard" });
      const team = await pairOf(intray, owner, neighbour);
      const task = await workingTask(team);
      const { file_id } = await attach(team.worker, task, "one.bin", randomBytes(2 * MiB));
      expect(await refused(attach(team.worker, task, "two.bin", randomBytes(2 * MiB)))).toBe(
        "task_account_storage_limit",
      );
      const { upload, reply } = openUpload(intray, team.worker, task);
      upload.end(randomBytes(2 * MiB));
      expect((await reply).error.code).toBe("task_account_storage_limit");
      expect((await owner.getAccount()).usage.file_bytes).toBe(2 * MiB);
      await complete(team.worker, task);

      await intray.advance(8 * DAY);
      expect((await owner.getAccount()).usage.file_bytes).toBe(0);
      const chunks = intray.services.store.db.selectFrom("file_chunks").select("position");
      expect(await chunks.where("file_id", "=", file_id).execute()).toEqual([]);
    });

    test("a task holds 50 files", async (team) => {
      const task = await sendTask(team);
      const settled = await Promise.allSettled(
        Array.from({ length: 52 }, () => attach(team.requester, task)),
      );
      expect(settled.flatMap(({ reason }) => reason?.code ?? [])).toEqual([
        "task_update_limit",
        "task_update_limit",
      ]);
      await stored(team.intray, task).toHaveLength(50);
    });
  },
  { plans },
);
