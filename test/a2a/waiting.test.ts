import { expect, test } from "vitest";
import { DAY, SECOND } from "../../src/contract/limits.ts";
import { update } from "../support/tasks.ts";
import { a2aClient, a2aTeam, brief, claim, next, plainRequest, rest, waiting } from "./clients.ts";

test("a blocking send gives the live task after 240 s", async () => {
  const { a2a, intray } = await a2aTeam();
  const reply = a2a.send("Nobody is home");
  await waiting(intray, 1);
  await intray.advance(230 * SECOND);
  expect(intray.services.waits.count).toBe(1);
  await intray.advance(10 * SECOND);
  expect((await reply).status.state).toBe("TASK_STATE_SUBMITTED");
});

test("a cancel that the worker does not confirm says so", async () => {
  const { a2a, intray, worker } = await a2aTeam();
  const { id } = await a2a.submit("Long job");
  await claim(worker);
  const reply = a2a.cancel(id);
  await waiting(intray, 1);
  await intray.advance(2 * SECOND);
  expect(await reply).toMatchObject({
    status: { state: "TASK_STATE_WORKING", message: { parts: [{ text: "Cancellation requested." }] } },
    metadata: { intray: { status: "cancel_requested" } },
  });
});

test("a stream tells of a silent worker and of the deadline", async () => {
  const { a2a, intray, owner, worker } = await a2aTeam();
  const stream = a2a.stream("Long job");
  await next(stream);
  const task = await claim(worker, { lease_seconds: 5 });
  await intray.advance(6 * SECOND);
  const expires_at = new Date(intray.clock.now() + 2 * DAY).toISOString();
  await owner.steerTask({ task_id: task.task_id, revision: 3, action: "extend", expires_at });
  await intray.advance(2 * DAY);
  const events = await rest(stream);
  expect(events.map((event) => [brief(event), event.statusUpdate.status.message?.parts[0].text])).toEqual([
    ["WORKING", undefined],
    ["WORKING", "Worker stopped responding."],
    ["FAILED", "The deadline passed before the task finished."],
  ]);
});

test("a quiet stream sends heartbeats", async () => {
  const team = await a2aTeam();
  const { id } = await team.a2a.submit("Wait");
  const reply = await plainRequest(team, `/tasks/${id}:subscribe`);
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  expect((await reader.read()).value).toMatch(/^data: {"task":/);
  await waiting(team.intray, 1);
  await team.intray.advance(15 * SECOND);
  expect((await reader.read()).value).toBe(":\n\n");
});

test("a stream ends with an error when its token is revoked or the server stops", async () => {
  const { a2a, intray, owner, requester, worker } = await a2aTeam();
  const revoked = a2a.stream("Wait");
  const { task } = await next(revoked);
  await waiting(intray, 1);
  const { mailboxes } = await owner.listMailboxes();
  const [{ credential_id }] = mailboxes.find(({ mailbox_id }) => mailbox_id === requester.id).credentials;
  await owner.revokeCredential({ mailbox_id: requester.id, credential_id });
  await claim(worker);
  await expect(next(revoked)).rejects.toThrow(/token/);

  const stopped = (await a2aClient("0.3", intray.url, worker, worker)).subscribe(task.id);
  await next(stopped);
  await intray.stop();
  await expect(next(stopped)).rejects.toThrow(/server is stopping/);
});

test("only a 0.3 stream's last status is final", async () => {
  const { a2a, worker } = await a2aTeam({ dialect: "0.3" });
  const message = {
    kind: "message",
    messageId: "one",
    role: "user",
    parts: [{ kind: "text", text: "Deploy" }],
  };
  const events = rest(a2a.client.sendMessageStream({ message }));
  await update(worker, await claim(worker), "request_input", { note: "Where?" });
  expect((await events).map(({ kind, final }) => [kind, final])).toEqual([
    ["task", undefined],
    ["status-update", false],
    ["status-update", true],
  ]);
});
