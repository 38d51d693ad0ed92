import type { Hold } from "../../contract/operations/owner.ts";
import { withHold } from "../../core/lifecycle.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import { endHold, heldTaskIds, readHold } from "../../store/tasks/holds.ts";
import type { Handlers } from "../calls/call.ts";
import { hasLapsed } from "../mailboxes/agents.ts";
import { listMailboxes } from "../mailboxes/mailboxes.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import { changeEachTask, tasksInOneWrite } from "./writes.ts";

async function holdView(services: Services, accountId: string): Promise<Hold> {
  const { restoredAt, tasks } = await readHold(services.store, accountId);
  const mailboxes = restoredAt === null ? [] : await listMailboxes(services.store, accountId);
  const credentials = mailboxes
    .flatMap(({ mailbox_id, label, credentials }) =>
      credentials.map((one) => ({ ...one, mailbox_id, label })),
    )
    .filter(
      ({ created_at, last_used_at }) =>
        !hasLapsed(Date.parse(last_used_at ?? created_at), services.clock.now()),
    );
  return { restored_at: isoTime(restoredAt), tasks, credentials };
}

/** The account's own mark goes last, so a release that is cut short still shows, and can be repeated. */
async function release(services: Services, accountId: string): Promise<void> {
  const { store } = services;
  for (let after: string | undefined = ""; after !== undefined; ) {
    const ids = await heldTaskIds(store, { accountId, after, limit: tasksInOneWrite });
    await changeEachTask(services, ids, async (batch, before) => {
      if (before.held) await batch.apply({ before, task: withHold(before, false, batch) });
    });
    after = ids.at(-1);
  }
  await store.write((transaction) =>
    Promise.all([endHold(transaction, accountId), touchAccount(transaction, accountId)]),
  );
}

export const holdHandlers = {
  get_hold: (services, _, { caller }) => holdView(services, caller.id),

  async release_hold(services, _, { caller }) {
    const hold = await holdView(services, caller.id);
    await release(services, caller.id);
    return hold;
  },
} satisfies Partial<Handlers>;
