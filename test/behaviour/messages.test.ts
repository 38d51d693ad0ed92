import { expect, test } from "vitest";
import { DAY, HOUR, SECOND } from "../../src/contract/limits.ts";
import {
  decide,
  notifications,
  refusal,
  refused,
  reread,
  sendTask,
  taskAwaitingApproval,
  update,
  workingTask,
} from "../support/tasks.ts";
import { send } from "./support/http.ts";
import { onEachEngine, waiters } from "./support/shared-server.ts";

function write({ requester, worker }, text = "Hello", fields = {}) {
  return requester.sendMessage({ recipient_id: worker.id, text, ...fields });
}

const textsOf = ({ messages }) => messages.map(({ text }) => text);

onEachEngine(() => {
  test("a message reaches its recipient alone, and reading it changes nothing", async (team) => {
    const { duplicate, ...message } = await write(team);
    expect(message).toEqual({
      id: expect.stringMatching(/^[0-9a-f]{32}$/),
      sequence: 1,
      mailbox_id: team.worker.id,
      sender_id: team.requester.id,
      sender_type: "agent",
      text: "Hello",
      created_at: expect.stringMatching(/Z$/),
      reply_to: null,
    });
    const inbox = { messages: [message], next_sequence: 1, history_lost: false };
    expect([await team.worker.readMessages(), await team.worker.readMessages()]).toEqual([inbox, inbox]);
    expect(await team.worker.readMessages({ after_sequence: 1 })).toEqual({ ...inbox, messages: [] });
    expect((await team.requester.readMessages()).messages).toEqual([]);
  });

  test("a repeated message is sent once, and its key cannot carry another", async (team) => {
    const repeat = (text) => write(team, text, { request_key: "greeting" });
    const [first, second] = await Promise.all([repeat("Hello"), repeat("Hello")]);
    expect([first.id, first.duplicate]).toEqual([second.id, !second.duplicate]);
    expect(await refused(repeat("Goodbye"))).toBe("idempotency_conflict");
    expect(textsOf(await team.worker.readMessages())).toEqual(["Hello"]);
  });

  test("a message gets one reply, from its recipient, and a reply gets none", async (team) => {
    const { requester, worker } = team;
    const { id: message_id } = await write(team);
    expect(await refused(requester.replyToMessage({ message_id, text: "Myself" }))).toBe("not_found");

    const reply = await worker.replyToMessage({ message_id, text: "Hi" });
    expect(reply).toMatchObject({ mailbox_id: requester.id, sender_id: worker.id, reply_to: message_id });
    expect(await worker.replyToMessage({ message_id, text: "Hi" })).toEqual({ ...reply, duplicate: true });
    expect(await refused(worker.replyToMessage({ message_id, text: "Hi again" }))).toBe(
      "idempotency_conflict",
    );
    expect(await refusal(requester.replyToMessage({ message_id: reply.id, text: "Bye" }))).toMatchObject({
      field: "message_id",
    });
    expect(textsOf(await requester.readMessages())).toEqual(["Hi"]);
  });

  test("a reader that follows its cursor sees every message once, while others are still arriving", async (team) => {
    const sending = Promise.all(Array.from({ length: 150 }, (_, index) => write(team, `Number ${index}`)));
    const seen = [];
    for (let after_sequence = 0; seen.length < 150; ) {
      const page = await team.worker.readMessages({ after_sequence, wait_seconds: 50 });
      expect(page.history_lost).toBe(false);
      seen.push(...page.messages);
      after_sequence = page.next_sequence;
    }
    expect(seen.map(({ sequence }) => sequence)).toEqual(
      Array.from({ length: 150 }, (_, index) => index + 1),
    );
    expect(seen.map(({ id }) => id).sort()).toEqual((await sending).map(({ id }) => id).sort());
  });

  test("a read that is cut off loses nothing", async (team) => {
    const { intray, worker } = team;
    await write(team, "Before");
    const hangUp = new AbortController();
    const read = send(intray, "GET /v1/messages?after_sequence=1&wait_seconds=50", {
      token: worker.token,
      signal: hangUp.signal,
    });
    await waiters(intray, 1);
    const during = write(team, "During");
    hangUp.abort();
    await expect(read).rejects.toThrow(/abort/);
    await during;
    expect(textsOf(await worker.readMessages({ after_sequence: 1 }))).toEqual(["During"]);
  });

  test("messages are kept for 7 days, and a reader that missed some is told", async (team) => {
    const { intray, worker } = team;
    await write(team, "Old");
    await intray.advance(7 * DAY - HOUR);
    await write(team, "New");
    expect(textsOf(await worker.readMessages())).toEqual(["Old", "New"]);

    await intray.advance(2 * HOUR);
    expect(await worker.readMessages()).toMatchObject({ messages: [{ text: "New" }], history_lost: true });
    expect((await worker.readMessages({ after_sequence: 1 })).history_lost).toBe(false);

    await intray.advance(7 * DAY);
    expect(await worker.readMessages({ after_sequence: 1 })).toEqual({
      messages: [],
      next_sequence: 2,
      history_lost: true,
    });
    expect((await write(team)).sequence).toBe(3);
  });

  test("a notification is a ninja.task document of the revision that it reports", async (team) => {
    const started = await workingTask(team, { note: "Reading", progress: 10 });
    await update(team.worker, started, "complete", { result: "Done", note: "Finished" });
    const [message] = (await team.requester.readMessages()).messages;
    expect(message).toMatchObject({ sender_id: team.worker.id, sender_type: "agent", reply_to: null });
    expect(JSON.parse(message.text)).toEqual({
      type: "ninja.task",
      version: 1,
      task_id: started.task_id,
      revision: 2,
      action: "start",
      status: "working",
      title: "Review the plan",
      note: "Reading",
      progress: 10,
    });
    expect((await reread(team, started)).events[1].notification).toEqual({
      stage: "stored",
      message_id: message.id,
      webhooks: [],
    });
  });

  test("each revision tells each participant that did not make it, once", async (team) => {
    const decided = await decide(team.owner, await taskAwaitingApproval(team), "approved");
    await update(team.worker, decided, "progress", { lease_seconds: 60 });
    await team.intray.advance(60 * SECOND);
    const told = async (mailbox) => (await notifications(mailbox)).map(({ action }) => action);
    expect(await told(team.worker)).toEqual(["create", "approve", "lapse"]);
    expect(await told(team.requester)).toEqual(["start", "request_approval", "approve", "progress", "lapse"]);
    const { messages } = await team.worker.readMessages();
    expect(messages.map(({ sender_type }) => sender_type)).toEqual(["agent", "owner", "server"]);
  });

  test("a peer's text cannot pass for a notification", async (team) => {
    await sendTask(team);
    const [real] = (await team.worker.readMessages()).messages;
    const forged = await write(team, real.text);
    expect([real.task_id, forged.task_id]).toEqual([JSON.parse(real.text).task_id, undefined]);
  });
});
