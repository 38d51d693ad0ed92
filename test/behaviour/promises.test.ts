import { randomUUID } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { HOUR, SECOND } from "../../src/contract/limits.ts";
import { isFinished, states } from "../../src/contract/statuses.ts";
import { answer, attach, cancel, decide, notifications, sendTask, steer, update } from "../support/tasks.ts";
import { fromNow, onEachEngine, pairOf } from "./support/shared-server.ts";

const permissions = ["task_manage"];

/** Each move gives a call on `task`, between whose participants `other` may be too. A repeat must be harmless. */
function movesOn({ intray, owner }, { task, other, requester, worker, state }) {
  const request_key = randomUUID();
  const expires_at = fromNow(intray, 2 * HOUR);
  const report = (action, fields) => () =>
    update(worker, task, action, { request_key, attempt: task.attempt, ...fields });
  const send = (from, to, fields) => () =>
    sendTask({ requester: from, worker: to }, { request_key, expires_at, max_attempts: 2, ...fields });
  const onQueue = { taskId: task.task_id, requestKey: request_key };
  return {
    create: send(requester, worker),
    depend: send(requester, worker, { depends_on: [task.task_id, other.task_id] }),
    delegate: send(worker, requester, { parent_id: task.task_id }),
    followUp: send(requester, worker, { follow_up_to: task.task_id }),
    start: report("start"),
    claim: async () => {
      const { task, ...receipt } = await worker.claimTask({ request_key, lease_seconds: 60 });
      return task && { ...task, ...receipt };
    },
    propose: report("request_approval", { note: "Publish" }),
    ask: report("request_input", { note: "Which?" }),
    complete: report("complete", { result: `Result of ${task.task_id}` }),
    fail: report("fail"),
    attach: () =>
      attach(worker, task, "notes.txt", "Notes", { request_key, attempt: task.attempt }).then(() => null),
    approve: () => decide(owner, { approval: { id: task.task_id }, ...task }, "approved").then(() => null),
    decline: () => decide(owner, { approval: { id: task.task_id }, ...task }, "declined").then(() => null),
    answer: () => answer(requester, task).then(() => null),
    cancel: () => cancel(requester, task, { request_key }).then(() => null),
    runAgain: () => steer(owner, task, "run_again", { request_key }),
    transition: () => worker.queueUpdate({ ...onQueue, state, attempt: task.attempt }).then(() => null),
    remove: () => worker.queueDelete(onQueue).then(() => null),
  };
}

/** What would move a task on from each status. Most steps take one of these, so that runs get far. */
const likely = {
  blocked: ["depend", "create", "create"],
  submitted: ["start", "start", "claim", "depend"],
  working: ["delegate", "delegate", "propose", "propose", "complete", "complete", "ask", "depend", "cancel"],
  awaiting_approval: ["approve", "approve", "decline", "transition", "cancel"],
  awaiting_input: ["answer"],
  interrupted: ["runAgain", "complete"],
  cancel_requested: ["complete", "fail"],
};

const steps = fc.record({
  pick: fc.nat(1000),
  other: fc.nat(1000),
  choice: fc.nat(1000),
  wild: fc.integer({ min: 0, max: 3 }).map((roll) => roll === 0),
  state: fc.constantFrom(...states),
});
const rounds = fc.record({
  together: fc.array(steps, { minLength: 2, maxLength: 5 }),
  pause: fc.constantFrom(0, 0, 0, 0, 0, 61 * SECOND),
});

/** Plays the rounds, and gives every task as it ends up, with each write that was acknowledged. */
async function play(team, script) {
  const mailboxes = { [team.requester.id]: team.requester, [team.worker.id]: team.worker };
  const acknowledged = [];
  const list = async () => (await team.owner.listAccountTasks({ mailbox_id: team.worker.id })).tasks;
  const unlessRefused = (error) => {
    expect([
      "task_not_found",
      "stale_attempt",
      "approval_pending",
      "invalid_task_transition",
      "task_limit",
      "task_revision_conflict",
      "task_already_finished",
    ]).toContain(error.code);
  };

  const known = new Set([(await sendTask(team)).task_id]);
  for (const { together, pause } of script) {
    const all = await list();
    if (all.every(({ status }) => isFinished(status))) all.push(await sendTask(team));
    for (const { task_id } of all) known.add(task_id);
    const unfinished = all.filter(({ status }) => !isFinished(status));
    const calls = together.map(({ pick, other, choice, wild, state }) => {
      const pool = wild ? all : unfinished;
      const task = pool[pick % pool.length];
      const participants = { requester: mailboxes[task.requester_id], worker: mailboxes[task.worker_id] };
      const moves = movesOn(team, { ...participants, task, other: pool[other % pool.length], state });
      const names = wild ? Object.keys(moves) : likely[task.status];
      return moves[names[choice % names.length]];
    });
    const replies = await Promise.all(calls.map((call) => call().catch(unlessRefused)));
    for (const [index, reply] of replies.entries())
      if (reply) acknowledged.push({ reply, repeat: calls[index] });
    if (pause) await team.intray.advance(pause);
  }
  await team.intray.restart();
  for (const { task_id } of [...(await list()), ...acknowledged.map(({ reply }) => reply)])
    known.add(task_id);
  const tasks = await Promise.all([...known].map((task_id) => team.owner.getTask({ task_id })));
  return { tasks: new Map(tasks.map((task) => [task.task_id, task])), acknowledged };
}

function checkHistory({ events, revision, status }) {
  expect(events.map((event) => event.revision)).toEqual(
    Array.from({ length: revision }, (_, index) => index + 1),
  );
  expect(events.at(-1).status).toBe(status);
  expect(events.slice(0, -1).filter((event) => isFinished(event.status))).toEqual([]);
  for (const [index, event] of events.entries()) {
    const isDecision = event.action === "approve" || event.action === "decline";
    if (isDecision) expect([event.actor, events[index - 1].status]).toEqual(["owner", "awaiting_approval"]);
    else if (events[index - 1]?.status === "awaiting_approval") {
      expect(event.approval.status).toBe("withdrawn");
      expect(status).toMatch(/^(cancel_requested|cancelled|failed|rejected)$/);
    }
  }
}

function checkChain(task, tasks) {
  const lastDecision = ({ events, attempt }) =>
    events.findLast((event) => event.actor === "owner" && event.approval && event.attempt === attempt);
  const isGood = (one) => one.status === "completed" && lastDecision(one)?.action !== "decline";
  const dependencies = task.depends_on.map((id) => tasks.get(id));
  const count = (action) => task.events.filter((event) => event.action === action).length;
  const wasReleased = task.events.some(({ status }) => status === "submitted");

  expect(count("release")).toBe(wasReleased && task.events[0].status === "blocked" ? 1 : 0);
  if (wasReleased) {
    expect(dependencies.every(isGood)).toBe(true);
    expect(task.dependencies.map(({ result }) => result)).toEqual(dependencies.map(({ result }) => result));
  }
  const letDown = dependencies.some((one) => isFinished(one.status) && !isGood(one));
  if (task.status === "blocked") expect([letDown, dependencies.every(isGood)]).toEqual([false, false]);
  if (count("dependency_failed") > 0) expect(letDown).toBe(true);
}

function checkTree(task, tasks) {
  const parent = tasks.get(task.parent_id);
  expect(task.requester_id).toBe(parent.worker_id);
  expect(task.expires_at <= parent.expires_at).toBe(true);
  for (let above = parent; above; above = tasks.get(above.parent_id)) {
    if (above.events.some(({ status }) => status.startsWith("cancel"))) {
      expect(task.status === "cancel_requested" || isFinished(task.status)).toBe(true);
    }
  }
}

async function checkNotifications(mailbox, tasks) {
  const owed = [...tasks.values()].flatMap(({ task_id, events }) =>
    events.filter(({ actor_id }) => actor_id !== mailbox.id).map(({ revision }) => `${task_id} ${revision}`),
  );
  const told = (await notifications(mailbox)).map(({ task_id, revision }) => `${task_id} ${revision}`);
  expect(told.sort()).toEqual(owed.sort());
}

onEachEngine(() => {
  test("random concurrent work on chains and trees keeps every promise", {
    timeout: 180_000,
  }, async (shared) => {
    const seen = new Set();
    const property = fc.asyncProperty(fc.array(rounds, { minLength: 40, maxLength: 40 }), async (script) => {
      const team = { ...shared, ...(await pairOf(shared.intray, shared.owner, shared.owner, permissions)) };
      const { tasks, acknowledged } = await play(team, script);

      for (const { reply, repeat } of acknowledged) {
        const { task_id, applied_revision, status } = reply;
        expect(tasks.get(task_id).events[reply.revision - 1].status).toBe(status);
        const again = await repeat().catch(({ code }) => code);
        // Only a claim is refused, once a later attempt has begun.
        if (again === "stale_attempt") expect(tasks.get(task_id).attempt).toBeGreaterThan(reply.attempt);
        else expect(again).toMatchObject({ task_id, applied_revision, duplicate: true });
      }
      for (const task of tasks.values()) {
        checkHistory(task);
        if (task.depends_on) checkChain(task, tasks);
        if (task.parent_id) checkTree(task, tasks);
        for (const { actor, action } of task.events) seen.add(`${actor} ${action}`);
      }
      for (const mailbox of [team.requester, team.worker]) await checkNotifications(mailbox, tasks);
    });
    await fc.assert(property, {
      seed: 1,
      numRuns: 4,
      endOnFailure: true,
    });
    expect([...seen]).toEqual(
      expect.arrayContaining([
        "server release",
        "server dependency_failed",
        "server cancel",
        "owner approve",
      ]),
    );
  });
});
