import { describe, expect, test } from "vitest";
import { DAY, KiB, MINUTE, MiB, SECOND } from "../../src/contract/limits.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import { startIntray } from "../support/intray.ts";
import {
  answer,
  cancel,
  decide,
  refusal,
  refused,
  reread,
  sendTask,
  taskAwaitingApproval,
  update,
  workingTask,
} from "../support/tasks.ts";
import { mcpPost, send } from "./support/http.ts";
import { onEachEngine, pairOf } from "./support/shared-server.ts";

/** A new person on the standard plan, with a requester whose worker is on the max plan. */
async function standardTeam({ intray, neighbour }) {
  const owner = await intray.person({ plan: "standard" });
  return { intray, owner, ...(await pairOf(intray, owner, neighbour)) };
}

async function taskAtRevision(revision, team) {
  let task = await workingTask(team, { lease_seconds: 600 });
  while (task.revision < revision) task = await update(team.worker, task, "progress");
  return task;
}

onEachEngine(() => {
  test("the first account is on max, later ones on member, and the operator can move them", async (team) => {
    const person = await team.intray.person();
    expect(await team.owner.getAccount()).toMatchObject({
      plan: "max",
      limits: { tasks: 1e6, bytes: 10 * 1024 * MiB, revisions: 1024, requests_per_minute: 3e6, queues: true },
    });
    expect(await person.getAccount()).toMatchObject({
      plan: "member",
      limits: { tasks: 10_000, bytes: 256 * MiB, revisions: 256, queues: false, retention_days: null },
    });
    await team.owner.setPlan({ account_id: person.id, plan: "standard" });
    expect(await person.getAccount()).toMatchObject({
      limits: { tasks: 100, bytes: 8 * MiB, revisions: 64, requests_per_minute: 6000, retention_days: 7 },
    });
    const upgrade = { account_id: person.id, plan: "max" };
    expect(await refused(person.setPlan(upgrade))).toBe("forbidden");
    expect((await team.owner.setPlan(upgrade)).plan).toBe("max");
  });

  test("an account holds 100 tasks, counted against the requester, until they are erased", async (shared) => {
    const team = await standardTeam(shared);
    const first = await sendTask(team, { request_key: "first" });
    const settled = await Promise.allSettled(Array.from({ length: 104 }, () => sendTask(team)));
    expect(settled.flatMap(({ reason }) => reason?.code ?? [])).toEqual(Array(5).fill("task_limit"));

    await cancel(team.requester, first);
    expect(await refused(sendTask(team))).toBe("task_limit");
    expect((await sendTask(team, { request_key: "first" })).duplicate).toBe(true);
    expect((await sendTask({ requester: team.worker, worker: team.requester })).status).toBe("submitted");

    await team.intray.advance(8 * DAY);
    expect((await sendTask(team)).status).toBe("submitted");
  });

  test("full storage stops new tasks and progress, but never a decision, an answer, a cancellation or an ending", async (shared) => {
    const team = await standardTeam(shared);
    const { owner, requester, worker } = team;
    const [proposed, working] = [await taskAwaitingApproval(team), await workingTask(team)];
    const asking = await update(worker, await workingTask(team), "request_input", { note: "Which?" });
    const result = "r".repeat(256 * KiB);
    const fillers = await Promise.all(Array.from({ length: 33 }, () => workingTask(team)));
    await Promise.all(fillers.map((task) => update(worker, task, "complete", { result })));

    expect(await refused(sendTask(team))).toBe("task_account_storage_limit");
    expect(await refused(update(worker, working, "progress"))).toBe("task_account_storage_limit");
    const note = "n".repeat(16 * KiB);
    const endings = [
      await update(worker, await decide(owner, proposed, "approved", note), "complete", { result }),
      await update(worker, await answer(requester, asking, note), "fail", { note }),
      await update(worker, await cancel(requester, working, { note }), "cancelled", { note }),
    ];
    expect(endings.map(({ status }) => status)).toEqual(["completed", "failed", "cancelled"]);
  });

  test("the last four of 64 revisions are kept for decisions, answers, cancelling and endings", async (shared) => {
    const team = await standardTeam(shared);
    const { intray, owner, requester, worker } = team;
    const [proposing, asking, silent] = await Promise.all(
      [59, 59, 60].map((last) => taskAtRevision(last, team)),
    );
    for (const action of ["progress", "request_approval", "request_input"]) {
      expect(await refused(update(worker, silent, action, { note: "More" }))).toBe("task_update_limit");
    }
    expect((await worker.renewLease({ task_id: silent.task_id })).revision).toBe(60);

    const decided = await decide(
      owner,
      await update(worker, proposing, "request_approval", { note: "Go" }),
      "approved",
    );
    const done = await update(worker, await cancel(requester, decided), "complete", { result: "Done" });
    expect(done).toMatchObject({ status: "completed", revision: 63 });
    const answered = await answer(
      requester,
      await update(worker, asking, "request_input", { note: "Which?" }),
    );
    expect((await update(worker, answered, "fail")).revision).toBe(62);

    await intray.advance(600 * SECOND);
    expect(await reread(team, silent)).toMatchObject({ status: "failed", error: { code: "lease_lapsed" } });
  });
});

describe("a mailbox's rate limit", () => {
  async function slowTeam() {
    const intray = await startIntray({
      plans: { ...defaultPlans, max: { ...defaultPlans.max, requests_per_minute: 3 } },
    });
    const owner = await intray.person();
    return { intray, busy: await intray.mailbox(owner), quiet: await intray.mailbox(owner) };
  }

  test("counts each call in a pack", async () => {
    const { busy } = await slowTeam();
    const sent = await Promise.allSettled(
      Array.from({ length: 10 }, () => sendTask({ requester: busy, worker: busy })),
    );
    expect(sent.filter(({ reason }) => reason?.code === "rate_limited").length).toBeGreaterThanOrEqual(7);
  });

  test("is shared by HTTP and MCP, spares other mailboxes, and says when to come back", async () => {
    const { intray, busy, quiet } = await slowTeam();
    const overMcp = async () =>
      (await mcpPost(intray, busy, "tools/call", { name: "get_mailbox" })).body.result;
    await overMcp();
    await Promise.all([busy.getMailbox(), busy.getMailbox()]);

    const { status, headers, body } = await send(intray, "GET /v1/mailbox", busy);
    expect([status, body.error.code]).toEqual([429, "rate_limited"]);
    expect((await overMcp()).content[0].text).toMatch(/^rate_limited/);
    expect((await refusal(sendTask({ requester: busy, worker: busy }))).retry_after).toBeLessThanOrEqual(60);
    expect((await quiet.getMailbox()).mailbox_id).toBe(quiet.id);

    await intray.advance(Number(headers["retry-after"]) * SECOND);
    expect((await busy.listTasks()).tasks).toEqual([]);
    await intray.advance(10 * MINUTE);
    const burst = await Promise.allSettled([1, 2, 3, 4].map(() => busy.getMailbox()));
    expect(burst.filter(({ value }) => value)).toHaveLength(3);
  });
});

test("an account's messages are limited by size, so that they cannot fill the disk", async () => {
  const plans = { ...defaultPlans, max: { ...defaultPlans.max, bytes: 40 * KiB } };
  const intray = await startIntray({ plans });
  const owner = await intray.person();
  const { requester, worker } = await pairOf(intray, owner, owner);
  const text = "x".repeat(16 * KiB);
  const { id } = await requester.sendMessage({ recipient_id: worker.id, text });
  await worker.replyToMessage({ message_id: id, text });

  const { code, retry_after } = await refusal(requester.sendMessage({ recipient_id: worker.id, text }));
  expect(code).toBe("rate_limited");
  expect((await worker.readMessages()).messages).toHaveLength(1);
  await intray.advance(retry_after * SECOND);
  expect(await requester.sendMessage({ recipient_id: worker.id, text })).toMatchObject({ duplicate: false });
});

test("only a message that is stored spends the hourly allowance", async () => {
  const plans = { ...defaultPlans, max: { ...defaultPlans.max, bytes: 50 * KiB } };
  const intray = await startIntray({ plans });
  const owner = await intray.person();
  const { requester, worker } = await pairOf(intray, owner, owner);
  const text = "x".repeat(16 * KiB);
  const send = (request_key, recipient_id = worker.id) =>
    requester.sendMessage({ recipient_id, text, request_key });
  const allowPages = (pages) =>
    intray.services.store.write(({ query }) => query(`pragma max_page_count = ${pages}`, []));
  const thrice = (call) => Promise.all([call(), call(), call()]);

  await allowPages(1);
  for (const _ of [1, 2, 3, 4]) expect((await refusal(send("one"))).code).toBe("unavailable");
  await allowPages(1_000_000);
  await thrice(() => refusal(send("unpaired", "0".repeat(32))));
  const [{ id }] = await thrice(() => send("one"));
  await thrice(() => worker.replyToMessage({ message_id: id, text }));
  await send("two");

  expect((await refusal(send("three"))).code).toBe("rate_limited");
  expect(await send("one")).toMatchObject({ id, duplicate: true });
});
