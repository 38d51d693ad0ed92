import { AgentCard } from "@a2a-js/sdk";
import { describe, expect, test } from "vitest";
import { engines } from "../support/intray.ts";
import { refusal } from "../support/tasks.ts";
import { a2aClient, a2aRefusal, a2aTeam, dialects, plainRequest } from "./clients.ts";

async function fetchCard(url, { token } = {}) {
  const reply = await fetch(url, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  return { status: reply.status, body: await reply.json() };
}

describe.each(engines)("on %s", (engine) => {
  test("a card is private to paired callers until it is published, and work needs a pairing even then", async () => {
    const { intray, owner, requester, worker } = await a2aTeam({ engine });
    const stranger = await intray.mailbox(await intray.person());
    const { card_url, published } = await owner.getCard({ mailbox_id: worker.id });
    const nowhere = card_url.replace(worker.id, "0".repeat(32));
    expect(published).toBe(false);
    expect((await fetchCard(card_url, requester)).body.name).toBe("worker");
    expect(await fetchCard(card_url)).toEqual({ ...(await fetchCard(nowhere)), status: 401 });
    expect(await fetchCard(card_url, stranger)).toEqual({
      ...(await fetchCard(nowhere, stranger)),
      status: 404,
    });

    await owner.updateCard({ mailbox_id: worker.id, published: true });
    expect((await fetchCard(card_url)).status).toBe(200);
    for (const dialect of dialects) {
      const a2a = await a2aClient(dialect, intray.url, stranger, worker);
      expect((await a2aRefusal(a2a.submit("Hello"))).message).toMatch("not paired");
    }
    await owner.updateCard({ mailbox_id: worker.id, published: false });
    expect((await fetchCard(card_url)).status).toBe(401);
  });

  test("only its owner edits a card, and both generations of client read the edit", async () => {
    const { intray, owner, requester, worker } = await a2aTeam({ engine });
    const mailbox_id = worker.id;
    const skill = {
      name: "Code review",
      description: "Reads a diff.",
      tags: ["code"],
      examples: ["Review #12"],
    };
    await owner.updateCard({ mailbox_id, skills: [skill] });
    await owner.updateCard({ mailbox_id, description: "Reviews code." });
    await intray.restart();
    for (const dialect of dialects) {
      const { client } = await a2aClient(dialect, intray.url, requester, worker);
      expect(await client.getAgentCard()).toMatchObject({
        description: "Reviews code.",
        version: "2",
        skills: [{ id: "code-review", ...skill }],
      });
    }

    expect((await owner.updateCard({ mailbox_id, description: "" })).description).toBe("");
    expect((await refusal(owner.updateCard({ mailbox_id, skills: [skill, skill] }))).field).toBe(
      "skills[1].name",
    );
    expect((await refusal(worker.updateCard({ mailbox_id, published: true }))).code).toBe("forbidden");
    expect((await refusal((await intray.person()).updateCard({ mailbox_id, published: true }))).code).toBe(
      "not_found",
    );
  });
});

test("an unedited card has all that A2A requires, and nothing that the SDK does not know", async () => {
  const card = await (await plainRequest(await a2aTeam(), "/.well-known/agent-card.json")).json();
  expect(card).toMatchObject({
    description: expect.stringContaining("worker"),
    skills: [{ id: "task", tags: ["task"] }],
    securitySchemes: { mailbox: { httpAuthSecurityScheme: { scheme: "bearer" } } },
  });
  expect(Object.keys(AgentCard.toJSON(AgentCard.fromJSON(card))).sort()).toEqual(Object.keys(card).sort());
});

test("one message sent to two agents is a task for each", async () => {
  const { a2a, intray, requester } = await a2aTeam();
  const own = await a2aClient(dialects[0], intray.url, requester, requester);
  const tasks = await Promise.all([a2a, own].map((agent) => agent.submit("Vote", { messageId: "same" })));
  expect(tasks[0].id).not.toBe(tasks[1].id);
});
