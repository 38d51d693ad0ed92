import { expect } from "vitest";
import { team } from "../support/intray.ts";
import { startReceiver } from "../support/receiver.ts";

/** A team whose server may post to two loopback receivers. */
export async function teamWithReceivers(options = {}) {
  const [receiver, other] = [await startReceiver(), await startReceiver()];
  return {
    ...(await team({ allowWebhookOrigins: [receiver.origin, other.origin], ...options })),
    receiver,
    other,
  };
}

export function subscribe(agent, { url, secret }, fields = {}) {
  return agent.createSubscription({ url, secret, ...fields });
}

export function say({ requester, worker }, text) {
  return requester.sendMessage({ recipient_id: worker.id, text });
}

export function eventually(read) {
  return expect.poll(read, { timeout: 20_000, interval: 10 });
}

export async function notificationOf(agent, { task_id }, revision = 1) {
  return (await agent.getTask({ task_id })).events[revision - 1].notification;
}

export async function rowCount({ services }, table) {
  return (await services.store.db.selectFrom(table).selectAll().execute()).length;
}

/** Resolves once no post is under way or ready to go. */
export function untilIdle({ services, clock }) {
  return eventually(async () => {
    const rows = await services.store.db.selectFrom("subscriptions").select(["lease", "due_at"]).execute();
    return rows.filter(({ lease, due_at }) => lease || (due_at && due_at <= clock.now()));
  }).toEqual([]);
}

/** Lets the pause after a failure pass, and the tries that follow finish. */
export async function waitOutPause(intray, milliseconds = 10 * 60_000) {
  await untilIdle(intray);
  await intray.advance(milliseconds);
  await untilIdle(intray);
}

export const never = () => new Promise(() => {});
