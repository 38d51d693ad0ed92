import type { Batch } from "../../store/commits/batch.ts";
import { forgetTasks } from "../../store/deliveries/deliveries.ts";
import { hasDeliveryHistory } from "../../store/deliveries/subscriptions.ts";
import type { Services } from "../services.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Format } from "./format.ts";
import { ntfyFormat } from "./ntfy.ts";
import { deliveriesFor } from "./planning.ts";
import { Sender } from "./sender.ts";
import { subscribed } from "./subscriptions.ts";
import { webPushFormat } from "./web-push.ts";
import { webhookFormat } from "./webhook-posts.ts";

/** PlannedDelivery for the outside world is stored in the transaction that makes it, and posted after that commits. */
export class Outbox {
  readonly sender = new Sender();
  /** By kind of subscription. An adapter may add its own. */
  readonly formats = new Map<string, Format>([
    ["webhook", webhookFormat],
    ["web_push", webPushFormat],
    ["ntfy", ntfyFormat],
  ]);
  readonly #couriers: Dispatcher;
  #used = true;

  constructor(private readonly services: Services) {
    this.#couriers = new Dispatcher(services);
  }

  /** While this is false, a reader of history need not look for deliveries. */
  get used(): boolean {
    return this.#used;
  }

  /** Adds the deliveries that a batch's changes call for, in its transaction. */
  async enqueue(batch: Batch): Promise<void> {
    const planned = await deliveriesFor(batch);
    if (planned.size > 0) {
      // The others are being served, or are pausing after a failure.
      const idle = [...planned.keys()].filter(({ lease, failures }) => !lease && failures === 0);
      await Promise.all([
        batch.transaction.insert("deliveries", [...planned.values()].flat()),
        this.#couriers.dispatch(batch, idle),
      ]);
    }
    if (batch.erased.length > 0) {
      await forgetTasks(
        batch.transaction,
        batch.erased.map(({ id }) => id),
      );
    }
  }

  async start(): Promise<void> {
    const { store, allowWebhookOrigins } = this.services;
    this.sender.allow(allowWebhookOrigins);
    this.#used = false;
    store.notices.on(subscribed, () => {
      this.#used = true;
    });
    if (await hasDeliveryHistory(store)) this.#used = true;
    await this.#couriers.start();
  }

  stop(): Promise<void> {
    return this.#couriers.stop();
  }
}
