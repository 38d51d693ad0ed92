import { idAfter, newId } from "../../contract/ids.ts";
import { KiB } from "../../contract/limits.ts";
import { isFinished } from "../../contract/statuses.ts";
import { recipients } from "../../core/access.ts";
import { countChange } from "../../core/activity.ts";
import type { Change, Task } from "../../core/task.ts";
import type { Time } from "../../core/time.ts";
import { addCosts, addedCosts } from "../accounts/costs.ts";
import { type AccountUsage, accountTopic, readUsage, usageRow } from "../accounts/usage.ts";
import { forgetTasks } from "../deliveries/deliveries.ts";
import type { Vault } from "../encryption/vault.ts";
import type { Transaction } from "../engines/engine.ts";
import { eraseLogs } from "../logs/logs.ts";
import { readMailboxes, readPairings, type StoredMailbox } from "../mailboxes/mailboxes.ts";
import {
  type DirectMessage,
  directMessagesByKey,
  messageRow,
  type Notification,
  type StoredMessage,
} from "../messages/messages.ts";
import type { TableName, Tables } from "../schema/index.ts";
import { type Cascade, cascadeRow } from "../tasks/cascades.ts";
import { contentRow } from "../tasks/contents.ts";
import { eraseTasks } from "../tasks/erase.ts";
import { eventRow, type Receipt, type RequestKey, readReceipts, type StoredEvent } from "../tasks/events.ts";
import { linksOf } from "../tasks/links.ts";
import { QueueSizes } from "../tasks/queue-sizes.ts";
import { newestTaskId, readTasks, taskRow } from "../tasks/tasks.ts";
import type { BatchCache } from "./batch-cache.ts";
import type { Budget } from "./budget.ts";
import type { Metered } from "./metered-transaction.ts";
import type { Queue } from "./queue-head.ts";
import { Rows } from "./rows.ts";

function byId<Row extends { id: string }>(rows: Row[]): [string, Row][] {
  return rows.map((row) => [row.id, row]);
}

/** A change to one of these is announced as `table:NAME`, for the caches of who a caller is. */
export const announcedTables: TableName[] = ["accounts", "mailboxes", "credentials"];

/** A task's record is seldom larger than this, however much text its history holds. */
const largeRecord = 64 * KiB;

/**
 * One transaction's worth of writes.
 *
 * Tasks, their history, messages and counters are changed through the methods here. Each write sees those
 * before it in memory, and `flush` gives the database a few statements for all of them. Every other table is
 * changed with plain SQL through `transaction`. Neither kind of change is visible to the other kind of read
 * until the next batch, which does no harm, because no write in a batch is answered before all have run.
 */
export class Batch implements Time {
  readonly now: number;
  readonly uptime: number;
  readonly transaction: Transaction;
  readonly budget: Budget;

  readonly tasks: Rows<Task>;
  readonly usage: Rows<AccountUsage>;
  readonly mailboxes: Rows<StoredMailbox>;
  readonly pairings: Rows<true>;
  readonly receipts = new Rows<Receipt>((keys) => readReceipts(this.transaction, keys));
  /** By request key. */
  readonly directMessages = new Rows<StoredMessage<DirectMessage>>(async (keys) =>
    (await directMessagesByKey(this.transaction, this.vault, keys)).map((sent) => [sent.body.key, sent]),
  );

  /** What has been done so far, in order. */
  readonly changes: Change[] = [];
  readonly messages: StoredMessage[] = [];
  /** Alerts that are about no task. */
  readonly accountAlerts: { accountId: string; id: string; alert: string }[] = [];
  /** Consequences that have yet to reach other tasks. Those that are left at the flush are stored. */
  readonly cascades: Cascade[] = [];

  readonly #erased: Task[] = [];
  readonly #changedTasks = new Map<string, { task: Task; isNew: boolean }>();
  readonly #changedAccounts = new Set<string>();
  readonly #changedMailboxes = new Set<StoredMailbox>();
  readonly #events: Tables["events"][] = [];
  readonly #contents: Tables["contents"][] = [];
  readonly #costs: Tables["costs"][] = [];
  readonly #links: Tables["links"][] = [];
  readonly #queueSizes = new QueueSizes();
  readonly #effects: (() => void)[] = [];
  /** By worker. */
  readonly #claims = new Map<string, number>();
  #expectsCreation = false;

  constructor(
    private readonly metered: Metered,
    readonly vault: Vault,
    time: Time,
    readonly cache: BatchCache,
  ) {
    const { transaction } = metered;
    this.now = time.now;
    this.uptime = time.uptime;
    this.transaction = transaction;
    this.budget = metered.budget;
    this.tasks = new Rows(
      async (ids) =>
        byId((await readTasks(transaction, vault, ids)).map((task) => this.withParticipants(task))),
      cache.tasks,
    );
    this.usage = new Rows((ids) => readUsage(transaction, ids).then(byId), cache.usage);
    this.mailboxes = new Rows((ids) => readMailboxes(transaction, ids).then(byId), cache.mailboxes);
    this.pairings = new Rows((keys) => readPairings(transaction, keys), cache.pairings);
  }

  /** Rises with every change of either kind. The queue uses it to tell whether a failed write left anything. */
  get changeCount(): number {
    const inMemory = this.changes.length + this.messages.length + this.#erased.length + this.cascades.length;
    return inMemory + this.accountAlerts.length + this.#effects.length + this.metered.statements;
  }

  /** True if a write has changed the table with plain SQL. */
  wrote(table: TableName): boolean {
    return this.metered.tablesWritten.has(table);
  }

  /** Does something outside the database once, if and when this batch commits, and before any write is answered. */
  afterCommit(effect: () => void): void {
    this.#effects.push(effect);
  }

  /** Says that a task will be made, so that what `newTaskId` needs is read with the other rows. */
  expectCreation(): void {
    this.#expectsCreation = true;
  }

  /** Reads all the rows that are wanted in one round trip, and the rows of their participants in another. */
  async prefetch(): Promise<void> {
    const kinds = [this.receipts, this.tasks, this.directMessages, this.pairings, this.mailboxes, this.usage];
    const loads: Promise<unknown>[] = kinds.filter(({ wanted }) => wanted > 0).map((rows) => rows.load());
    if (this.#expectsCreation && this.cache.newestTaskId === undefined) loads.push(this.#loadNewestTaskId());
    if (loads.length > 0) await Promise.all(loads).then(() => this.#loadParticipants());
  }

  async #loadNewestTaskId(): Promise<string> {
    this.cache.newestTaskId = await newestTaskId(this.transaction);
    return this.cache.newestTaskId;
  }

  async newTaskId(): Promise<string> {
    const { cache } = this;
    cache.newestTaskId = idAfter(cache.newestTaskId ?? (await this.#loadNewestTaskId()), this.now);
    return cache.newestTaskId;
  }

  /** Says that a claim is coming, so that the tasks for a whole batch's claims are fetched together. */
  expectClaim({ workerId }: Queue): void {
    this.#claims.set(workerId, (this.#claims.get(workerId) ?? 0) + 1);
  }

  /** The oldest task that can be claimed. */
  nextIn(queue: Queue): Promise<Task | undefined> {
    const head = this.cache.queueHead(queue, (made) => {
      for (const { task } of this.#changedTasks.values())
        if (task.worker.id === queue.workerId) made.update(task);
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
    return this.mailboxes.wanted + this.usage.wanted > 0;
  }

  #loadParticipants(): Promise<unknown> {
    return Promise.all([this.mailboxes.load(), this.usage.load()]);
  }

  /** Records the new state with its history entry, request key, notifications and usage. */
  async apply(change: Change, key?: RequestKey): Promise<void> {
    const { before, task, event, content } = change;
    if (this.#lacksParticipants(task)) await this.#loadParticipants();
    const addedBytes = task.bytes - (before?.bytes ?? 0);
    this.budget.rows++;
    this.budget.bytes += Math.max(addedBytes, Math.min(task.bytes, largeRecord));
    this.changes.push(change);
    this.tasks.set(task.id, task);
    this.#queueSizes.count(before, -1);
    this.#queueSizes.count(task, 1);
    this.#changedTasks.set(task.id, { task, isNew: this.#changedTasks.get(task.id)?.isNew ?? !before });
    if (content) this.#contents.push(contentRow(this.vault, task, content));
    if (!before) this.#links.push(...linksOf(task));
    const costs = addedCosts(change);
    if (costs && this.usage.loaded(costs.account_id)) this.#costs.push(costs);
    for (const head of this.cache.queueHeadsOf(task.worker.id)) head.update(task);

    let messageId: string | undefined;
    for (const mailboxId of event ? recipients(task, event.actorId) : []) {
      // A participant's mailbox may have been removed.
      const mailbox = this.mailboxes.loaded(mailboxId);
      const message = mailbox && this.#addMessage(mailbox, { task, event: event as StoredEvent });
      messageId ??= message?.id;
    }
    if (event || key) {
      const entry = { revision: 0, ...event, messageId } as StoredEvent;
      this.#events.push(eventRow(this.vault, task.id, entry, key));
      if (key) {
        const { revision, attempt } = entry;
        this.receipts.set(key.key, { fingerprint: key.fingerprint, taskId: task.id, revision, attempt });
      }
    }
    if (!event && !task.deleted) return;
    const usage = this.#charge(task, before ? 0 : 1, addedBytes);
    if (usage) countChange(usage.activity, change);
  }

  send(mailbox: StoredMailbox, body: DirectMessage): StoredMessage<DirectMessage> {
    const message = this.#addMessage(mailbox, body);
    this.directMessages.set(body.key, message);
    this.budget.rows++;
    this.budget.bytes += body.text.length;
    return message;
  }

  #addMessage<Body extends DirectMessage | Notification>(
    mailbox: StoredMailbox,
    body: Body,
  ): StoredMessage<Body> {
    this.#changedMailboxes.add(mailbox);
    const message = { id: newId(this.now), mailboxId: mailbox.id, sequence: ++mailbox.lastSequence, body };
    this.messages.push(message);
    return message;
  }

  async erase(task: Task): Promise<void> {
    if (this.#lacksParticipants(task)) await this.#loadParticipants();
    this.budget.rows += task.revision;
    this.budget.bytes += task.bytes;
    this.#erased.push(task);
    this.tasks.set(task.id, undefined);
    this.#queueSizes.count(task, -1);
    this.#charge(task, -1, -task.bytes);
  }

  /** Counts against the requester's account, and tells both owners' pages. */
  #charge({ requester, worker }: Task, tasks: number, bytes: number): AccountUsage | undefined {
    this.#changedAccounts.add(requester.accountId).add(worker.accountId);
    const usage = this.usage.loaded(requester.accountId);
    if (usage) {
      usage.tasks += tasks;
      usage.bytes += bytes;
    }
    return usage;
  }

  /** Stores the links of the tasks made so far, so that a query for a task's dependents finds them too. */
  saveLinks(): Promise<void> {
    return this.transaction.insert("links", this.#links.splice(0));
  }

  /** Sends everything that is still in memory to the database. Only the queue calls this. */
  async flush(): Promise<void> {
    const { vault, cache } = this;
    const { unmetered: transaction, topics } = this.metered;
    const { insert, update, announce } = transaction;
    for (const topic of topics)
      if (topic.startsWith(accountTopic(""))) this.#changedAccounts.add(topic.slice(accountTopic("").length));
    for (const id of this.#changedAccounts) this.usage.want(id);
    if (this.usage.wanted > 0) await this.usage.load();

    const onlyOurs = cache.isCurrent(transaction);
    const [made, changed]: [Tables["tasks"][], Tables["tasks"][]] = [[], []];
    for (const { task, isNew } of this.#changedTasks.values()) {
      (isNew ? made : changed).push(taskRow(vault, task));
      announce(`task:${task.id}`, task);
      if (isFinished(task.status)) cache.tasks.delete(task.id);
      if (task.status === "submitted") announce(`queue:${task.worker.id}`);
    }
    const inboxes = [...this.#changedMailboxes].map(({ id, lastSequence }) => {
      announce(`inbox:${id}`);
      return { id, last_sequence: lastSequence };
    });
    const usage = [...this.#changedAccounts].flatMap((id) => {
      const account = this.usage.loaded(id);
      if (!account) return [];
      announce(accountTopic(id));
      account.changes++;
      return usageRow(account);
    });
    for (const table of announcedTables) if (this.wrote(table)) announce(`table:${table}`);
    if (this.cascades.length > 0) announce("table:cascades");

    transaction.withCommit(
      Promise.all([
        insert("tasks", made),
        update("tasks", changed),
        insert("events", this.#events),
        insert("contents", this.#contents),
        insert("links", this.#links),
        insert("cascades", this.cascades.map(cascadeRow)),
        insert(
          "messages",
          this.messages.map((message) => messageRow(vault, message)),
        ),
        update("mailboxes", inboxes),
        update("usage", usage),
        this.#queueSizes.save(transaction),
        ...this.#costs.map((costs) => addCosts(transaction, costs)),
      ]),
    );
    cache.bytes += this.budget.totalBytes;
    if (onlyOurs) cache.markCurrent(transaction);
    if (this.#erased.length > 0) {
      const ids = this.#erased.map(({ id }) => id);
      await Promise.all([
        eraseTasks(transaction, this.#erased),
        forgetTasks(transaction, ids),
        eraseLogs(transaction, ids),
      ]);
    }
  }

  /** Only the queue calls this. */
  committed(): void {
    for (const effect of this.#effects) effect();
  }
}
