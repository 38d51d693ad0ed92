import { idAfter, newId } from "../../contract/ids.ts";
import { isFinished } from "../../contract/statuses.ts";
import { recipients } from "../../core/access.ts";
import { countChange } from "../../core/activity.ts";
import type { Change, Task } from "../../core/task.ts";
import type { Time } from "../../core/time.ts";
import { type AccountUsage, readUsage, usageRow } from "../accounts/usage.ts";
import type { Vault } from "../encryption/vault.ts";
import type { Transaction } from "../engines/engine.ts";
import { readMailboxes, readPairings, type StoredMailbox } from "../mailboxes/mailboxes.ts";
import {
  type DirectMessage,
  directMessagesByKey,
  messageRow,
  type Notification,
  type StoredMessage,
} from "../messages/messages.ts";
import type { Tables } from "../schema/index.ts";
import { contentRow } from "../tasks/contents.ts";
import { eraseTasks } from "../tasks/erase.ts";
import { eventRow, type Receipt, type RequestKey, readReceipts, type StoredEvent } from "../tasks/events.ts";
import { QueueSizes } from "../tasks/queue-sizes.ts";
import { newestTaskId, readTasks, taskRow } from "../tasks/tasks.ts";
import type { Memory } from "./batch-cache.ts";
import type { Queue } from "./queue-head.ts";
import { Rows } from "./rows.ts";

function byId<Row extends { id: string }>(rows: Row[]): [string, Row][] {
  return rows.map((row) => [row.id, row]);
}

/**
 * One transaction's worth of writes. Each write sees those before it, in memory, and the database gets
 * a few statements for all of them. A write must make its checks before it changes anything here.
 */
export class Batch implements Time {
  readonly now: number;
  readonly uptime: number;
  readonly tasks: Rows<Task>;
  readonly usage: Rows<AccountUsage>;
  readonly mailboxes: Rows<StoredMailbox>;
  readonly pairings: Rows<true>;
  readonly receipts = new Rows<Receipt>((keys) => readReceipts(this.transaction, keys));
  /** By request key. */
  readonly letters = new Rows<StoredMessage<DirectMessage>>(async (keys) =>
    (await directMessagesByKey(this.transaction, this.vault, keys)).map((letter) => [
      letter.body.key,
      letter,
    ]),
  );

  /** What has been done so far, in order. */
  readonly changes: Change[] = [];
  readonly messages: StoredMessage[] = [];
  readonly erased: Task[] = [];

  readonly #changedTasks = new Map<string, { task: Task; isNew: boolean }>();
  readonly #changedUsage = new Set<AccountUsage>();
  readonly #changedMailboxes = new Set<StoredMailbox>();
  readonly #events: Tables["events"][] = [];
  readonly #contents: Tables["contents"][] = [];
  readonly #queueSizes = new QueueSizes();
  /** By worker. */
  readonly #claims = new Map<string, number>();

  constructor(
    readonly transaction: Transaction,
    readonly vault: Vault,
    time: Time,
    readonly memory: Memory,
  ) {
    this.now = time.now;
    this.uptime = time.uptime;
    this.tasks = new Rows(
      async (ids) =>
        byId((await readTasks(transaction, vault, ids)).map((task) => this.withParticipants(task))),
      memory.tasks,
    );
    this.usage = new Rows((ids) => readUsage(transaction, ids).then(byId), memory.usage);
    this.mailboxes = new Rows((ids) => readMailboxes(transaction, ids).then(byId), memory.mailboxes);
    this.pairings = new Rows((keys) => readPairings(transaction, keys), memory.pairings);
  }

  async newTaskId(): Promise<string> {
    const { memory } = this;
    memory.newestTaskId = idAfter(memory.newestTaskId ?? (await newestTaskId(this.transaction)), this.now);
    return memory.newestTaskId;
  }

  /** Says that a claim is coming, so that the tasks for a whole batch's claims are fetched together. */
  expectClaim({ workerId }: Queue): void {
    this.#claims.set(workerId, (this.#claims.get(workerId) ?? 0) + 1);
  }

  /** The oldest task that can be claimed. */
  nextIn(queue: Queue): Promise<Task | undefined> {
    const head = this.memory.queueHead(queue, (made) => {
      for (const { task } of this.#changedTasks.values())
        if (task.worker.id === queue.workerId) made.hear(task);
    });
    return head.peek(this, this.#claims.get(queue.workerId) ?? 1);
  }

  /** Any change to a task needs its participants' rows, so they are fetched together. */
  withParticipants(task: Task): Task {
    for (const { id, accountId } of [task.requester, task.worker]) {
      this.mailboxes.want(id);
      this.usage.want(accountId);
    }
    return task;
  }

  #lacksParticipants(task: Task): boolean {
    this.withParticipants(task);
    return this.mailboxes.wanting || this.usage.wanting;
  }

  #loadParticipants(): Promise<unknown> {
    return Promise.all([this.mailboxes.load(), this.usage.load()]);
  }

  /** Records the new state with its history entry, request key, notifications and usage. */
  async apply(change: Change, spent?: RequestKey): Promise<void> {
    const { before, task, event, content } = change;
    if (this.#lacksParticipants(task)) await this.#loadParticipants();
    this.changes.push(change);
    this.tasks.set(task.id, task);
    this.#queueSizes.count(before, -1);
    this.#queueSizes.count(task, 1);
    this.#changedTasks.set(task.id, { task, isNew: this.#changedTasks.get(task.id)?.isNew ?? !before });
    if (content) this.#contents.push(contentRow(this.vault, task, content));
    for (const head of this.memory.queueHeadsOf(task.worker.id)) head.hear(task);

    let messageId: string | undefined;
    for (const mailboxId of event ? recipients(task, event.actorId) : []) {
      // A participant's mailbox may have been removed.
      const mailbox = this.mailboxes.loaded(mailboxId);
      const message = mailbox && this.post(mailbox, { task, event: event as StoredEvent });
      messageId ??= message?.id;
    }
    if (event || spent) {
      const entry = { revision: 0, ...event, messageId } as StoredEvent;
      this.#events.push(eventRow(this.vault, task.id, entry, spent));
      if (spent) {
        const { revision, attempt } = entry;
        this.receipts.set(spent.key, { fingerprint: spent.fingerprint, taskId: task.id, revision, attempt });
      }
    }
    if (!event && !task.deleted) return;
    const usage = this.#charge(task, before ? 0 : 1, task.bytes - (before?.bytes ?? 0));
    if (usage) countChange(usage.activity, change);
  }

  post<Body extends DirectMessage | Notification>(mailbox: StoredMailbox, body: Body): StoredMessage<Body> {
    this.#changedMailboxes.add(mailbox);
    const message = { id: newId(this.now), mailboxId: mailbox.id, sequence: ++mailbox.lastSequence, body };
    this.messages.push(message);
    if ("key" in body) this.letters.set(body.key, message as StoredMessage<DirectMessage>);
    return message;
  }

  async erase(task: Task): Promise<void> {
    if (this.#lacksParticipants(task)) await this.#loadParticipants();
    this.erased.push(task);
    this.tasks.set(task.id, undefined);
    this.#queueSizes.count(task, -1);
    this.#charge(task, -1, -task.bytes);
  }

  /** Counts against the requester's account, and tells both owners' pages. */
  #charge({ requester, worker }: Task, tasks: number, bytes: number): AccountUsage | undefined {
    const usage = this.usage.loaded(requester.accountId);
    if (usage) {
      usage.tasks += tasks;
      usage.bytes += bytes;
      this.#changedUsage.add(usage);
    }
    const workers = this.usage.loaded(worker.accountId);
    if (workers) this.#changedUsage.add(workers);
    return usage;
  }

  async flush(): Promise<void> {
    const { transaction, vault } = this;
    const { insert, update, announce } = transaction;
    const onlyOurs = this.memory.holds(transaction);
    const [made, changed]: [Tables["tasks"][], Tables["tasks"][]] = [[], []];
    for (const { task, isNew } of this.#changedTasks.values()) {
      (isNew ? made : changed).push(taskRow(vault, task));
      announce(`task:${task.id}`, task);
      if (isFinished(task.status)) this.memory.tasks.delete(task.id);
      if (task.status === "submitted") announce(`queue:${task.worker.id}`);
    }
    const inboxes = [...this.#changedMailboxes].map(({ id, lastSequence }) => {
      announce(`inbox:${id}`);
      return { id, last_sequence: lastSequence };
    });
    const usage = [...this.#changedUsage].map((account) => {
      announce(`account:${account.id}`);
      account.changes++;
      return usageRow(account);
    });

    const written = Promise.all([
      insert("tasks", made),
      update("tasks", changed),
      insert("events", this.#events),
      insert("contents", this.#contents),
      insert(
        "messages",
        this.messages.map((message) => messageRow(vault, message)),
      ),
      update("mailboxes", inboxes),
      update("usage", usage),
      this.#queueSizes.save(transaction),
    ]);
    transaction.withCommit(written);
    if (onlyOurs) this.memory.stamp(transaction);
    if (this.erased.length > 0) await eraseTasks(transaction, this.erased);
  }
}
