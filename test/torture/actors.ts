import { hash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { isFinished } from "../../src/contract/statuses.ts";

/** The refusals that a race can rightly bring. Any other is a fault. */
const races = [
  "task_revision_conflict",
  "invalid_task_transition",
  "approval_pending",
  "stale_attempt",
  "task_already_finished",
];

function unlessBeaten(call) {
  return call.catch((error) => {
    if (!races.includes(error.code)) throw error;
  });
}

/** Makes a write, and enters it in the ledger if it is acknowledged. A note marks each one in history. */
async function write({ ledger }, entry, call) {
  const reply = await unlessBeaten(call);
  if (reply)
    ledger.acknowledge({ task_id: reply.task_id, revision: reply.applied_revision, ...entry }, reply);
  return reply;
}

function create(world, { pick, between }, requester, ties = {}) {
  const title = randomUUID();
  const request = title.repeat(between(1, 200));
  const fields = {
    title,
    request,
    recipient_id: pick(world.workers).id,
    max_attempts: between(1, 2),
    ...ties,
  };
  return write(world, { action: "create", title, request }, requester.createTask(fields));
}

/** Sends a task or a small chain, and sometimes thinks better of it. */
export async function request(world, luck, requester) {
  const { tasks: backlog } = await requester.listTasks({ status: "submitted", limit: 8 });
  if (backlog.length === 8) return sleep(50);
  const sent = [await create(world, luck, requester)];
  while (sent.length < 4 && luck.chance(0.3)) {
    const depends_on = sent.slice(-luck.between(1, 2)).map(({ task_id }) => task_id);
    sent.push(await create(world, luck, requester, { depends_on }));
  }
  const { task_id } = luck.pick(sent);
  let task = await requester.getTask({ task_id, after_revision: luck.between(1, 3), wait_seconds: 1 });
  if (luck.chance(0.75)) return;
  while (!isFinished(task.status)) {
    if (await write(world, { action: "cancel" }, requester.cancelTask({ task_id, revision: task.revision })))
      return;
    task = await requester.getTask({ task_id });
  }
}

/** Claims a task and sees it through, or now and then goes silent and lets its lease lapse. */
export async function work(world, luck, worker) {
  const lease_seconds = luck.pick([1, 5]);
  const claim = await unlessBeaten(worker.claimTask({ wait_seconds: 1, lease_seconds }));
  if (!claim?.task) return;
  let { task } = claim;
  const { task_id, attempt } = task;
  world.ledger.acknowledge({ task_id, revision: claim.applied_revision, action: "start", attempt }, claim);
  if (lease_seconds === 1 && luck.chance(0.1)) return;

  const update = (action, fields = {}) => {
    const sent = { action, note: randomUUID(), ...fields };
    return write(world, sent, worker.updateTask({ task_id, revision: task.revision, attempt, ...sent }));
  };
  const complete = () => update("complete", { result: randomUUID().repeat(luck.between(1, 200)) });
  const steps = [
    () => update("progress"),
    () => update("request_approval"),
    () => update(luck.pick(["request_approval", "request_input", "fail"])),
    () => (task.parent_id ? attach() : delegate()),
    complete,
    complete,
  ];

  async function delegate() {
    await create(world, luck, worker, { parent_id: task_id });
  }

  async function attach() {
    const [name, content] = [randomUUID(), randomUUID().repeat(luck.between(1, 16_000))];
    const upload = worker.direct.uploadFile({ task_id, attempt, name, content }, { signal: world.signal });
    const file = await unlessBeaten(upload);
    if (file)
      world.ledger.acknowledge({ task_id, action: "attach", name, sha256: hash("sha256", content) }, file);
  }

  while (!isFinished(task.status) && task.attempt === attempt) {
    if (task.status.startsWith("awaiting")) {
      task = await worker.getTask({ task_id, after_revision: task.revision, wait_seconds: 1 });
    } else {
      const step = task.status === "cancel_requested" ? () => update("cancelled") : luck.pick(steps);
      task = (await step()) ?? (await worker.getTask({ task_id }));
    }
  }
}

/** Does what needs a person. Every proposal is approved and declined at once, so that one of the two must lose. */
export async function supervise(world, luck) {
  const { owner } = world;
  const statuses = ["awaiting_approval", "awaiting_input", "interrupted"];
  const { tasks } = await owner.listAccountTasks({ statuses, limit: 10 });
  if (tasks.length === 0) return sleep(30);
  const { task_id, revision, status, approval } = luck.pick(tasks);
  if (!statuses.includes(status)) return world.ledger.fault(`Wrongly listed: ${task_id} is ${status}.`);
  const note = randomUUID();
  if (status === "awaiting_input") {
    return write(world, { action: "answer", note }, owner.answerTask({ task_id, revision, answer: note }));
  }
  if (status === "interrupted") {
    const action = luck.pick(["run_again", "give_up"]);
    return write(world, { action, note }, owner.steerTask({ task_id, revision, action, note }));
  }
  const decide = (action) => {
    const decision = { task_id, approval_id: approval.id, decision: `${action}d` };
    return write(world, { action, approval_id: approval.id }, owner.decideApproval(decision));
  };
  await Promise.all(luck.pick([["approve", "decline"], ["decline", "approve"], ["approve"]]).map(decide));
}

/** Follows an inbox by its cursor, and never goes back. True if there was mail. */
export async function readMail({ ledger }, mailbox, wait_seconds) {
  if (!ledger.inboxes.has(mailbox.id)) ledger.inboxes.set(mailbox.id, { cursor: 0, messages: [] });
  const inbox = ledger.inboxes.get(mailbox.id);
  const page = await mailbox.readMessages({ after_sequence: inbox.cursor, wait_seconds });
  if (page.history_lost) ledger.fault(`Skipped notification: history was lost after ${inbox.cursor}.`);
  inbox.messages.push(...page.messages);
  inbox.cursor = page.next_sequence;
  return page.messages.length > 0;
}
