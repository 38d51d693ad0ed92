import type { CredentialFile } from "../../src/contract/operations/owner.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import { startServer } from "../../src/server/server.ts";
import { createAccount } from "../../src/services/accounts/accounts.ts";
import { performAs } from "../../src/services/calls/perform.ts";
import { type Clock, systemClock } from "../../src/services/time/clock.ts";
import { readUsage } from "../../src/store/accounts/usage.ts";
import { tasksDue } from "../../src/store/tasks/tasks.ts";

// An Intray server whose clock the parent process moves, so that days of retention pass in seconds.

export type Ready = [requester: CredentialFile, worker: CredentialFile];

export interface Census {
  tasks: number;
  due: boolean;
  heapBytes: number;
}

let ahead = 0;
const clock: Clock = {
  ...systemClock,
  now: () => Date.now() + ahead,
  after(milliseconds, callback) {
    const before = ahead;
    return systemClock.after(milliseconds, (ran) => callback(ran + ahead - before));
  },
};
const plans = { ...defaultPlans, max: { ...defaultPlans.max, retention_days: 7 } };
const { services } = await startServer({ data: process.argv[2], port: 0, clock, plans });
const owner = { email: "owner@example.com", password: crypto.randomUUID() };
const { account_id } = await createAccount(services, owner);

async function mailbox(label: string): Promise<CredentialFile> {
  const { mailbox_id } = await performAs(services, account_id, "create_mailbox", { label });
  return performAs(services, account_id, "create_credential", { mailbox_id });
}

const ready: Ready = [await mailbox("requester"), await mailbox("worker")];
await performAs(services, account_id, "pair_mailbox", {
  mailbox_id: ready[0].mailbox_id,
  peer_id: ready[1].mailbox_id,
});
process.send?.(ready);

process.on("disconnect", () => process.exit());
process.on("message", async (milliseconds: number) => {
  ahead += milliseconds;
  const [{ tasks }] = await readUsage(services.store, [account_id]);
  const due = (await tasksDue(services.store, { time: clock.now(), limit: 1 })).length > 0;
  process.send?.({ tasks, due, heapBytes: process.memoryUsage().heapUsed } satisfies Census);
});
