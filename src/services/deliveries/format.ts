import { canRead } from "../../core/access.ts";
import type { Actor, Task, TaskEvent } from "../../core/task.ts";
import type { Delivery } from "../../store/deliveries/deliveries.ts";
import type { Settings, Subscription } from "../../store/deliveries/subscriptions.ts";
import { readEvents } from "../../store/tasks/events.ts";
import { readTasks } from "../../store/tasks/tasks.ts";
import type { Share } from "../calls/capacity.ts";
import type { Services } from "../services.ts";
import type { Post } from "./sender.ts";

/** Turns the deliveries of one kind of subscription into posts. */
export interface Format<Own extends Settings = Settings> {
  /** Called for each attempt. It gives no posts if the delivery is out of date, and reserves room for large ones. */
  render(
    services: Services,
    subscription: Subscription<Own>,
    delivery: Delivery,
    share: Share,
  ): Promise<Post[]>;
  /** The statuses with which a receiver ends its subscription, besides 410. */
  endsOn?: number[];
}

/** The revision that a delivery reports, with its task as it is now, if the subscriber may still read it. */
export async function revisionOf(
  { store }: Services,
  { mailbox_id, account_id }: Subscription,
  { task_id, revision }: Delivery,
): Promise<{ task: Task; event: TaskEvent } | undefined> {
  if (task_id === null || revision === null) return undefined;
  const [[task], [event]] = await Promise.all([
    readTasks(store, store.vault, [task_id]),
    readEvents(store, task_id, revision, revision),
  ]);
  const subscriber: Actor = mailbox_id
    ? { kind: "agent", id: mailbox_id, accountId: account_id }
    : { kind: "person", id: account_id };
  return task && event && canRead(subscriber, task) ? { task, event } : undefined;
}
