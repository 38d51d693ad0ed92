import { canRead, taskNotFound } from "../../core/access.ts";
import type { Task, TaskEvent } from "../../core/task.ts";
import { readEvents } from "../../store/tasks/events.ts";
import { readTasks } from "../../store/tasks/tasks.ts";
import type { Agent } from "../calls/call.ts";
import type { Services } from "../services.ts";
import { readTask } from "../tasks/reads.ts";
import { viewBytes } from "../tasks/views.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { type Format, revisionOf } from "./format.ts";
import { deliveryOfRevision } from "./planning.ts";
import type { Post } from "./sender.ts";
import {
  findSubscription,
  listSubscriptions,
  removeSubscription,
  saveSubscription,
  subscriptionId,
} from "./subscriptions.ts";

export interface TaskWebhook<Own> {
  /** Tells one mailbox's webhooks on one task apart. */
  name: string;
  url: string;
  settings: Own;
}

/** The posts that report one revision. `task` is as it is now, which may be later than `event`. */
export type RenderRevision<Own> = (news: { task: Task; event: TaskEvent; settings: Own }) => Promise<Post[]>;

/** Webhooks that follow one task, for a protocol that has its own form of post. Make it before jobs start. */
export class TaskWebhooks<Own> {
  constructor(
    private readonly services: Services & { dispatcher: Dispatcher },
    private readonly kind: string,
    render: RenderRevision<Own>,
  ) {
    const format: Format<TaskWebhook<Own>> = {
      async render(_, subscription, delivery, share) {
        const news = await revisionOf(services, subscription, delivery);
        if (!news) return [];
        await share.reserve(viewBytes(news.task));
        return render({ ...news, settings: subscription.settings.settings });
      },
    };
    services.dispatcher.formats.set(kind, format);
  }

  check(url: string): void {
    this.services.sender.check(url);
  }

  /** Adds or replaces it. A new one is also told of the revisions that already follow `afterRevision`. */
  async set(agent: Agent, taskId: string, webhook: TaskWebhook<Own>, afterRevision?: number): Promise<void> {
    const { services, kind } = this;
    const { store, commits, clock } = services;
    await commits.transact(agent, async (transaction) => {
      const [task] = await readTasks(transaction, store.vault, [taskId]);
      if (!task || !canRead(agent, task)) throw taskNotFound();
      this.check(webhook.url);
      const id = this.#idOf(agent, taskId, webhook.name);
      const wanted = { id, kind, topic: taskId, settings: webhook, expires_at: null };
      await saveSubscription(services, transaction, agent, wanted, async () => {
        const events = await readEvents(store, taskId, (afterRevision ?? task.revision) + 1, task.revision);
        return events.map((event) => deliveryOfRevision(taskId, event, agent.id, clock.now()));
      });
    });
  }

  async list(agent: Agent, taskId: string): Promise<TaskWebhook<Own>[]> {
    await readTask(this.services, agent, taskId);
    return (await listSubscriptions<TaskWebhook<Own>>(this.services, [taskId]))
      .filter(({ kind, mailbox_id }) => kind === this.kind && mailbox_id === agent.id)
      .map(({ settings }) => settings);
  }

  async remove(agent: Agent, taskId: string, name: string): Promise<void> {
    const { services } = this;
    await readTask(services, agent, taskId);
    await removeSubscription(
      services,
      agent,
      await findSubscription(services, this.#idOf(agent, taskId, name)),
    );
  }

  #idOf(agent: Agent, taskId: string, name: string): string {
    return subscriptionId(this.services, agent, this.kind, taskId, name);
  }
}
