import type { Hold } from "../../contract/operations/owner.ts";
import { withHold } from "../../core/lifecycle.ts";
import { laneOf } from "../../store/commits/commit-queue.ts";
import { endHold, heldTaskIds, readHold } from "../../store/tasks/holds.ts";
import type { Person } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import { hasLapsed } from "../mailboxes/agents.ts";
import { listMailboxes } from "../mailboxes/mailboxes.ts";
import type { Services } from "../services.ts";
import { isoTime } from "../time/iso-time.ts";
import { changeEachTask, tasksAtOnce } from "./writes.ts";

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
async function release(services: Services, owner: Person): Promise<void> {
  const { store, commits } = services;
  for (let after: string | undefined = ""; after !== undefined; ) {
    const ids = await heldTaskIds(store, { accountId: owner.id, after, limit: tasksAtOnce });
    await changeEachTask(
      services,
      ids,
      async (batch, before) => {
        if (before.held) await batch.apply({ before, task: withHold(before, false, batch) });
      },
      laneOf(owner),
    );
    after = ids.at(-1);
  }
  await commits.transact(owner, (transaction) => endHold(transaction, owner.id));
}

export const holdHandlers = {
  get_hold: (services, _, { caller }) => holdView(services, caller.id),

  async release_hold(services, _, { caller }) {
    const hold = await holdView(services, caller.id);
    await release(services, caller);
    return hold;
  },
} satisfies Partial<Handlers>;
