import { hash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { isFinished } from "../../src/contract/statuses.ts";

/** Reads back every task, and holds it to what the clients were told. Enters each fault in the ledger. */
export async function audit(world) {
  const { ledger, auditor } = world;
  const tasks = await readTasks(auditor);
  const checks = [writesStand, nothingTwice, historiesAreWhole, everyoneWasTold, chainsHeld, treesHeld];
  for (const check of checks) for (const fault of check(tasks, ledger)) ledger.fault(fault);
  await checkFiles(tasks, world);
  const { usage } = await auditor.getAccount();
  if (usage.tasks !== tasks.size) ledger.fault(`Wrong counter: ${usage.tasks} for ${tasks.size} tasks.`);

  for (const { events, parent_id } of tasks.values()) {
    if (parent_id) ledger.count("subtasks");
    for (const { action, actor } of events) {
      ledger.count(`history: ${action === "cancel" && actor === "server" ? "cancel, passed down" : action}`);
    }
  }
}

async function readTasks(auditor) {
  const tasks = new Map();
  for (let after: string | null | undefined; after !== null; ) {
    const page = await auditor.listAccountTasks({ after });
    for (const task of await Promise.all(page.tasks.map(({ task_id }) => auditor.getTask({ task_id })))) {
      tasks.set(task.task_id, task);
    }
    after = page.next_cursor;
  }
  return tasks;
}

function repeated(values) {
  const seen = new Set();
  return values.filter((value) => seen.has(value) || !seen.add(value));
}

function stands(write, task) {
  if (write.action === "attach") return task.files?.some(({ sha256 }) => sha256 === write.sha256);
  const event = task.events.find(({ revision }) => revision === write.revision);
  // Cancelling what is already being cancelled is acknowledged, and makes no revision of its own.
  if (write.action === "cancel") return event?.status.startsWith("cancel");
  const found = { ...task, ...event, approval_id: event?.approval?.id };
  return event && Object.entries(write).every(([name, value]) => found[name] === value);
}

function* writesStand(tasks, { writes }) {
  for (const write of writes) {
    const task = tasks.get(write.task_id);
    if (!task || !stands(write, task))
      yield `Lost write: ${write.action} at ${write.task_id}/${write.revision}.`;
  }
}

/** A claim or a decision can be overtaken before its retry, which is then refused though the first try held. */
const mayGoUnacknowledged = ["start", "approve", "decline", "attach"];

function* nothingTwice(tasks, { writes }) {
  const all = [...tasks.values()];
  for (const title of repeated(all.map(({ title }) => title))) yield `Duplicate task: ${title}.`;
  const claims = writes.filter(({ action }) => action === "start");
  for (const claim of repeated(claims.map(({ task_id, attempt }) => `${task_id} attempt ${attempt}`))) {
    yield `Double claim: ${claim} went to two workers.`;
  }

  const acknowledged = new Set(writes.map(({ task_id, revision }) => `${task_id}/${revision}`));
  for (const { task_id, events, files = [] } of all) {
    const those = (...actions) => events.filter(({ action }) => actions.includes(action));
    if (repeated(those("start").map(({ attempt }) => attempt)).length > 0) yield `Double claim: ${task_id}.`;
    if (repeated(those("approve", "decline").map(({ approval }) => approval?.id)).length > 0) {
      yield `Double decision: ${task_id}.`;
    }
    if (repeated(files.map(({ name }) => name)).length > 0) yield `Duplicate file: ${task_id}.`;
    for (const { actor, action, revision } of events) {
      if (actor === "server" || mayGoUnacknowledged.includes(action)) continue;
      if (!acknowledged.has(`${task_id}/${revision}`))
        yield `Unowned write: ${action} at ${task_id}/${revision}.`;
    }
  }
}

function* historiesAreWhole(tasks) {
  for (const { task_id, revision, status, events } of tasks.values()) {
    const inOrder =
      events.length === revision && events.every((event, index) => event.revision === index + 1);
    if (!inOrder || events.at(-1).status !== status) yield `Gap in history: ${task_id}.`;
    if (events.slice(0, -1).some((event) => isFinished(event.status)))
      yield `Changed once finished: ${task_id}.`;
    if (!isFinished(status)) yield `Never finished: ${task_id} is ${status}.`;
  }
}

function* everyoneWasTold(tasks, { inboxes, delivered }) {
  for (const [mailbox, { messages }] of inboxes) {
    const owed = new Set();
    for (const { task_id, requester_id, worker_id, events } of tasks.values()) {
      if (mailbox !== requester_id && mailbox !== worker_id) continue;
      for (const { actor_id, revision } of events)
        if (actor_id !== mailbox) owed.add(`${task_id}/${revision}`);
    }
    for (const [index, { id, sequence, task_id, text }] of messages.entries()) {
      const news = `${task_id}/${JSON.parse(text).revision}`;
      if (!owed.delete(news)) yield `Extra notification: ${news}.`;
      if (sequence !== (messages[index - 1]?.sequence ?? 0) + 1)
        yield `Skipped notification: before ${sequence}.`;
      if (!delivered.has(id)) yield `Missing webhook: ${news}.`;
    }
    for (const news of owed) yield `Missing notification: ${news}.`;
  }
}

function* chainsHeld(tasks) {
  for (const { task_id, depends_on, dependencies, events } of tasks.values()) {
    if (!depends_on) continue;
    const sources = depends_on.map((id) => tasks.get(id));
    const lastDecision = ({ events, attempt }) =>
      events.findLast((event) => /^(approve|decline)$/.test(event.action) && event.attempt === attempt);
    const met = sources.every(
      (task) => task?.status === "completed" && lastDecision(task)?.action !== "decline",
    );
    const released = events.find(({ status }) => status === "submitted");
    if (released && !(met && sources.every(({ updated_at }) => updated_at <= released.created_at))) {
      yield `Released too soon: ${task_id}.`;
    }
    if (released && dependencies?.some(({ task_id: id, result }) => result !== tasks.get(id)?.result)) {
      yield `Wrong input: ${task_id}.`;
    }
    if (met && events.at(-1).action === "dependency_failed") yield `Failed without cause: ${task_id}.`;
  }
}

function* treesHeld(tasks) {
  for (const { task_id, parent_id, events } of tasks.values()) {
    const cancelled = tasks.get(parent_id)?.events.find(({ status }) => status.startsWith("cancel"));
    const stopped = events.find(({ status }) => isFinished(status) || status === "cancel_requested");
    if (cancelled && !(stopped?.created_at <= cancelled.created_at))
      yield `Cancellation not passed on: ${task_id}.`;
  }
}

async function checkFiles(tasks, { ledger, mailboxes }) {
  for (const { task_id, worker_id, files = [] } of tasks.values()) {
    const { direct } = mailboxes.find(({ id }) => id === worker_id);
    for (const { file_id, sha256 } of files) {
      const bytes = await direct.downloadFile({ task_id, file_id }).then(buffer).catch(String);
      if (hash("sha256", bytes) !== sha256) ledger.fault(`Damaged file: ${file_id}.`);
    }
  }
}
