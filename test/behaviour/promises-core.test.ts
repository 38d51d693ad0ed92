import fc from "fast-check";
import { expect, test } from "vitest";
import { IntrayError } from "../../src/contract/errors.ts";
import { DAY, HOUR, SECOND } from "../../src/contract/limits.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import { isFinished, states, statuses } from "../../src/contract/statuses.ts";
import { create } from "../../src/core/create.ts";
import { nextDueAction } from "../../src/core/deadlines.ts";
import { decide, expiry, expiryIfOverdue } from "../../src/core/lifecycle.ts";
import { server } from "../../src/core/task.ts";
import { lifecycle, ruleFor } from "../../src/core/transitions.ts";

const actors = {
  requester: { kind: "agent", id: "requester", accountId: "owner" },
  worker: { kind: "agent", id: "worker", accountId: "owner" },
  orchestrator: { kind: "agent", id: "lead", accountId: "owner", orchestrating: true },
  owner: { kind: "person", id: "owner" },
  sibling: { kind: "agent", id: "sibling", accountId: "owner" },
  stranger: { kind: "agent", id: "stranger", accountId: "neighbour", orchestrating: true },
  neighbour: { kind: "person", id: "neighbour" },
};
const outsiders = ["sibling", "stranger", "neighbour"];

const usually = (common, rare) => fc.oneof({ weight: 5, arbitrary: common }, rare);
const sometimes = (arbitrary) => usually(fc.constant(undefined), arbitrary);
const asked = Object.keys(lifecycle).filter((action) => lifecycle[action].by[0] !== "server");

const wishes = [...asked, ...states];

function ruleOf(wish) {
  return ruleFor(wish in lifecycle ? { action: wish } : { action: "transition", state: wish });
}

/** Most steps keep the task going, so that runs get far. The rest may be anything. */
function wishFor({ status }, { pick, wild }) {
  const onward = wishes.filter(
    (wish) => ruleOf(wish).moves[status] && !isFinished(ruleOf(wish).moves[status]),
  );
  const pool = wild || onward.length === 0 ? wishes : onward;
  return pool[pick % pool.length];
}

const steps = fc.record({
  pick: fc.noBias(fc.nat(10_000)),
  wild: sometimes(fc.constant(true)),
  who: sometimes(fc.constantFrom(...Object.keys(actors))),
  stale: sometimes(fc.constantFrom("revision", "attempt", "approvalId")),
  progress: sometimes(fc.integer({ min: 0, max: 100 })),
  leaseSeconds: fc.constantFrom(undefined, 60),
  pause: usually(fc.constantFrom(0, SECOND, 0, 61 * SECOND), fc.constantFrom(61 * SECOND, 5 * HOUR)),
});

const settings = fc.record({
  maxAttempts: fc.integer({ min: 1, max: 3 }),
  expiresAt: fc.constantFrom(undefined, null),
  awaitsFiles: sometimes(fc.constant(1)),
  revisions: fc.constantFrom(8, 12, 64),
  storageIsFull: sometimes(fc.constant(true)),
});

function commandFor(task, step, now) {
  const { stale, progress, leaseSeconds } = step;
  const wanted = wishFor(task, step);
  const action = wanted in lifecycle ? wanted : "transition";
  const particulars = {
    transition: { state: wanted },
    start: { leaseSeconds, progress },
    progress: { leaseSeconds, progress },
    request_approval: { approvalId: `approval ${task.revision}`, note: `Proposal ${task.revision}` },
    approve: { approvalId: task.approval?.id },
    decline: { approvalId: task.approval?.id },
    complete: { result: { text: "Done" } },
    extend: { expiresAt: now + 2 * DAY },
    edit: { title: `Title ${task.revision}` },
    attach: { file: { id: `file ${task.revision}`, name: "notes", size: 1, sha256: "" } },
  }[action];
  const command = { action, revision: task.revision, attempt: task.attempt, ...particulars };
  if (stale === "approvalId")
    return action === "request_approval" ? command : { ...command, approvalId: "old" };
  return stale ? { ...command, [stale]: command[stale] - 1 } : command;
}

function outcomeOf(task, command, situation) {
  try {
    return decide(task, command, situation);
  } catch (error) {
    if (error instanceof IntrayError) return error;
    throw error;
  }
}

/** Plain conditions, which are many times cheaper than matchers. Gives the promises that a change breaks. */
function broken({ before, task, event }, command, actor, plan) {
  const decided =
    task.approval !== before.approval && ["approved", "declined"].includes(task.approval?.status);
  const left = before.status === "awaiting_approval" && task.status !== before.status;
  const newAttempt = task.attempt !== before.attempt;
  const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
  const promises = {
    "A finished task never changes":
      !isFinished(before.status) || same({ ...task, deleted: 0 }, { ...before, deleted: 0 }),
    "Every change is one revision, naming who acted": event
      ? task.revision === before.revision + 1 &&
        event.revision === task.revision &&
        event.actorId === actor.id
      : same({ ...task, lease: 0, deleted: 0 }, { ...before, lease: 0, deleted: 0 }),
    "Revisions stay within the plan": task.revision <= plan.revisions,
    "Only the requester's owner decides": !decided || actor === actors.owner,
    "A decision covers the pending proposal that it names":
      !decided || (before.approval.status === "pending" && command.approvalId === before.approval.id),
    "A proposal never changes":
      task.approval?.id !== before.approval?.id || task.approval?.summary === before.approval?.summary,
    "An approval is pending exactly while it is awaited":
      (task.approval?.status === "pending") === (task.status === "awaiting_approval"),
    "Nothing steps past a pending approval":
      !left ||
      decided ||
      ["cancel_requested", "cancelled", "failed", "rejected", "expired"].includes(task.status),
    "A withdrawn approval never leads to completion":
      task.status !== "completed" || task.approval?.status !== "withdrawn",
    "The title is fixed once there has been a proposal": !before.frozen || task.title === before.title,
    "Files are fixed while a person looks":
      before.status !== "awaiting_approval" || task.files === before.files,
    "Progress never falls within an attempt": newAttempt || task.progress >= before.progress,
    "A new attempt waits on the queue, with no approval":
      !newAttempt || (task.attempt === before.attempt + 1 && task.status === "submitted" && !task.approval),
    "Leased work runs again only by decision or policy":
      !newAttempt ||
      !before.leased ||
      actor === actors.owner ||
      (actor === server && task.attempt <= task.maxAttempts),
    "An earlier attempt's worker changes nothing":
      actor !== actors.worker ||
      ["edit", "delete"].includes(command.action) ||
      command.attempt === before.attempt,
    "A cancellation request only ever ends":
      before.status !== "cancel_requested" || task.status === before.status || isFinished(task.status),
    "A blocked task does no work":
      before.status !== "blocked" ||
      actor === server ||
      !["submitted", "working", "completed"].includes(task.status),
    "Leased work that goes silent will be noticed":
      !task.lease || !["working", "cancel_requested"].includes(task.status) || task.lease.until !== undefined,
  };
  return Object.keys(promises).filter((promise) => !promises[promise]);
}

/** The commands that no quota may block, and that are refused all the same. */
function blockedWaysOut(task, situation) {
  if (isFinished(task.status)) return [];
  const ways = [
    [actors.worker, { action: "fail" }],
    [actors.requester, { action: "cancel" }],
    ...(task.status === "awaiting_approval"
      ? [[actors.owner, { action: "decline", approvalId: task.approval.id }]]
      : []),
    ...(task.status === "awaiting_input" ? [[actors.requester, { action: "answer", note: "Yes" }]] : []),
  ];
  return ways.filter(
    ([actor, command]) =>
      outcomeOf(task, { ...command, attempt: task.attempt }, { ...situation, actor }) instanceof Error,
  );
}

test("no sequence of mailbox and queue commands, from anyone, breaks a promise", () => {
  const [reached, taken] = [new Set(), new Set()];
  const property = fc.property(
    settings,
    fc.array(steps, { maxLength: 60, size: "max" }),
    (chosen, script) => {
      const { revisions, storageIsFull, ...draft } = chosen;
      const plan = { ...defaultPlans.standard, revisions };
      const world = { now: 0, uptime: 0, plan, usage: { tasks: 0, bytes: 0 } };
      const address = { id: "task", requester: actors.requester, worker: actors.worker };
      let { task } = create(
        address,
        { ...draft, title: "Title", input: [] },
        { ...world, actor: actors.requester },
      );

      function accept(change, command, actor) {
        const failures = [...broken(change, command, actor, plan), ...blockedWaysOut(change.task, world)];
        if (failures.length > 0) expect(failures, JSON.stringify({ command, ...change })).toEqual([]);
        task = change.task;
        reached.add(task.status);
        taken.add(command.state ?? command.action);
      }
      const serve = (action) =>
        accept(decide(task, { action }, { ...world, actor: server }), { action }, server);

      for (const step of script) {
        world.now += step.pause;
        world.uptime = world.now;
        if (storageIsFull && task.revision > 3) world.usage.bytes = plan.bytes;
        const expired = expiryIfOverdue(task, world);
        if (expired) accept(expired, { action: "expire" }, server);
        for (let due = nextDueAction(task); due?.at <= world.uptime; due = nextDueAction(task)) {
          if (due.action === "lapse") serve("lapse");
          else accept(expiry(task, world), { action: "expire" }, server);
        }
        if (task.status === "blocked" && task.files) serve("release");

        const command = commandFor(task, step, world.now);
        const who = step.who ?? ruleFor(command).by[0];
        const snapshot = JSON.stringify(task);
        const outcome = outcomeOf(task, command, { ...world, actor: actors[who] });
        if (JSON.stringify(task) !== snapshot) expect.fail("The task that was passed in has been changed");
        if (outsiders.includes(who)) expect(outcome.code).toBe("task_not_found");
        if (outcome?.task) accept(outcome, command, actors[who]);
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1500 });

  expect([...reached].sort()).toEqual(statuses.toSorted());
  expect([...taken]).toEqual(expect.arrayContaining([...asked, ...states, "lapse", "expire", "release"]));
});
