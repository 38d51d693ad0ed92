import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createClient, signIn } from "../../src/client/index.ts";
import { DAY } from "../../src/contract/limits.ts";
import { cliJson, runCli } from "../support/cli.ts";
import { engines, scratchDatabase, scratchFolder, startIntray, team } from "../support/intray.ts";
import {
  complete,
  decide,
  refused,
  reread,
  sendTask,
  taskAwaitingApproval,
  update,
  workingTask,
} from "../support/tasks.ts";
import { flagsOf } from "./sample.ts";

/** The same people, on a new server that was restored from a backup made now. */
async function restored({ intray: old, owner, requester, worker }, engine) {
  const file = join(scratchFolder(), "backup.db");
  await cliJson(["admin", "backup", file, ...flagsOf(old.options)]);
  const place = {
    data: scratchFolder(),
    database: engine === "postgres" ? await scratchDatabase() : undefined,
  };
  await cliJson(["admin", "restore", file, ...flagsOf(place)]);
  const intray = await startIntray(place);
  const there = ({ id, token }) => ({ ...createClient({ url: intray.url, token, retries: 0 }), id });
  const person = await signIn({ url: intray.url, email: owner.email, password: owner.password });
  return { intray, owner: person, requester: there(requester), worker: there(worker) };
}

describe.each(engines)("after a restore on %s", (engine) => {
  test("no unfinished work runs or goes on until its owner releases it", async () => {
    const before = await team({ engine });
    const done = await complete(before.worker, await workingTask(before));
    await sendTask(before, { max_attempts: 2 });
    const { task: leased } = await before.worker.claimTask({ lease_seconds: 60 });
    const [asking, finishing] = [await taskAwaitingApproval(before), await workingTask(before)];
    const waiting = await sendTask(before);
    const dependent = await sendTask(before, { depends_on: [finishing.task_id] });

    const people = await restored(before, engine);
    const { intray, owner, worker } = people;
    await intray.advance(3 * DAY);
    for (const goOn of [
      () => update(worker, waiting, "start"),
      () => update(worker, leased, "progress"),
      () => decide(owner, asking, "approved"),
    ]) {
      expect(await refused(goOn())).toBe("task_held");
    }
    expect(await reread(people, leased)).toMatchObject({ status: "working", attempt: 1, held: true });
    expect((await reread(people, done)).held).toBeUndefined();
    // A worker that still has its result can hand it in, and new work is not held.
    await complete(worker, finishing);
    const fresh = await sendTask(people);
    expect((await worker.claimTask()).task.task_id).toBe(fresh.task_id);
    expect(await worker.claimTask()).toEqual({ task: null });

    const hold = await owner.getHold();
    expect(hold).toMatchObject({ tasks: 4, credentials: [{ label: "requester" }, { label: "worker" }] });
    const claim = worker.claimTask({ wait_seconds: 50 });
    expect(await owner.releaseHold()).toMatchObject({ tasks: 4, restored_at: hold.restored_at });
    expect((await claim).task.task_id).toBe(waiting.task_id);
    expect((await worker.claimTask()).task.task_id).toBe(dependent.task_id);
    expect((await update(worker, leased, "progress")).attempt).toBe(1);
    expect(await owner.releaseHold()).toEqual({ restored_at: null, tasks: 0, credentials: [] });
  });
});

test("the command line releases one account, and lists its credentials", async () => {
  const before = await team();
  const neighbour = await before.intray.mailbox(await before.intray.person());
  await before.intray.pair(neighbour, before.worker);
  await sendTask({ ...before, requester: neighbour });
  const own = await sendTask(before);
  const { intray, worker } = await restored(before, "sqlite");

  const { stdout } = await runCli(
    ["admin", "account", "release", "--email", before.owner.email, ...flagsOf(intray.options)],
    { terminal: true },
  );
  expect(stdout).toMatch(/Released 1 task.*requester +Credential.*worker +Credential/s);
  expect((await worker.claimTask()).task.task_id).toBe(own.task_id);
  expect(await worker.claimTask()).toEqual({ task: null });
});
