import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { MINUTE, SECOND } from "../../src/contract/limits.ts";
import { cancel, refused, reread, sendTask, update } from "../support/tasks.ts";
import { fromNow, onEachEngine, waiters } from "./support/shared-server.ts";

const claimedId = async (claim) => (await claim).task?.task_id;

onEachEngine(() => {
  test("claims take the oldest waiting task, start it, and give null when there is none", async (team) => {
    const { requester, worker } = team;
    await cancel(requester, await sendTask(team));
    await sendTask({ requester: worker, worker: requester });
    const [first, second] = [await sendTask(team), await sendTask(team)];
    expect((await worker.claimTask()).task).toMatchObject({
      task_id: first.task_id,
      status: "working",
      revision: 2,
      request: "Say what is missing.",
    });
    expect(await claimedId(worker.claimTask())).toBe(second.task_id);
    expect(await worker.claimTask()).toEqual({ task: null });
  });

  test.for(["one credential", "two credentials"])(
    "when a task is started and claimed at once with %s, exactly one wins",
    async (credentials, team) => {
      const { owner, worker } = team;
      const rival = createClient(
        credentials === "one credential"
          ? { url: team.intray.url, token: worker.token }
          : await owner.createCredential({ mailbox_id: worker.id }),
      );
      for (let round = 0; round < 8; round++) {
        const task = await sendTask(team);
        const settled = await Promise.allSettled(
          [worker, rival].map((process, index) =>
            (round >> index) & 1
              ? process.claimTask().then(({ task }) => task)
              : update(process, task, "start"),
          ),
        );
        expect(settled.filter(({ value }) => value)).toHaveLength(1);
        expect((await reread(team, task)).revision).toBe(2);
      }
    },
  );

  test("many waiting workers share a burst of tasks, one each", async (team) => {
    const claims = Array.from({ length: 30 }, () => claimedId(team.worker.claimTask({ wait_seconds: 50 })));
    await waiters(team.intray, 30);
    const sent = await Promise.all(claims.map(() => sendTask(team)));
    expect((await Promise.all(claims)).sort()).toEqual(sent.map(({ task_id }) => task_id).sort());
  });

  test("a repeated key gives the same task, but a key that found nothing is still unused", async (team) => {
    const claim = () => team.worker.claimTask({ request_key: "next" });
    expect(await claim()).toEqual({ task: null });
    const [{ task_id }] = [await sendTask(team), await sendTask(team)];
    const replies = [...(await Promise.all([claim(), claim()])), await claim()];
    expect(replies.map(({ task }) => task.task_id)).toEqual([task_id, task_id, task_id]);
    expect((await team.worker.listTasks({ status: "submitted" })).tasks).toHaveLength(1);
  });

  test("a retry learns of the task that its own first try took, though both were waiting", async (team) => {
    const tries = [1, 2].map(() =>
      claimedId(team.worker.claimTask({ request_key: "next", wait_seconds: 50 })),
    );
    await waiters(team.intray, 2);
    const { task_id } = await sendTask(team);
    await Promise.race(tries);
    await team.intray.advance(50 * SECOND);
    expect(await Promise.all(tries)).toEqual([task_id, task_id]);
  });

  test("a claim can be limited to certain requesters, and does not hold up the others", async (team) => {
    const { intray, owner, worker } = team;
    const trusted = await intray.mailbox(owner);
    await intray.pair(trusted, worker);
    const choosy = worker.claimTask({ from: [trusted.id], wait_seconds: 50 });
    await waiters(intray, 1);
    const open = worker.claimTask({ wait_seconds: 50 });
    await waiters(intray, 2);

    const first = await sendTask(team);
    expect(await claimedId(open)).toBe(first.task_id);
    await sendTask(team);
    const wanted = await sendTask({ requester: trusted, worker });
    expect(await claimedId(choosy)).toBe(wanted.task_id);
  });

  test("a claim that is asked to wait an hour ends empty after 50 seconds", async ({ intray, worker }) => {
    const claim = worker.claimTask({ wait_seconds: 3600 });
    await waiters(intray, 1);
    await intray.advance(50 * SECOND);
    expect(await claim).toEqual({ task: null });
  });

  test("a claim whose caller has hung up takes nothing", async (team) => {
    const hangUp = new AbortController();
    const claim = team.worker.claimTask({ wait_seconds: 3600 }, { signal: hangUp.signal });
    await waiters(team.intray, 1);
    hangUp.abort();
    await expect(claim).rejects.toThrow(/abort/);
    await waiters(team.intray, 0);
    const { task_id } = await sendTask(team);
    expect(await claimedId(team.worker.claimTask())).toBe(task_id);
  });

  test("a waiting claim takes a task that goes back to the queue", async (team) => {
    const { intray, worker } = team;
    const { task_id } = await sendTask(team, { max_attempts: 2 });
    await worker.claimTask({ request_key: "first", lease_seconds: 20 });
    const next = worker.claimTask({ wait_seconds: 50 });
    await waiters(intray, 1);
    await intray.advance(20 * SECOND);
    expect((await next).task).toMatchObject({ task_id, attempt: 2 });
    expect(await refused(worker.claimTask({ request_key: "first", lease_seconds: 20 }))).toBe(
      "stale_attempt",
    );
  });

  test("an expired task is passed over", async (team) => {
    await sendTask(team, { expires_at: fromNow(team.intray, MINUTE) });
    const { task_id } = await sendTask(team);
    await team.intray.advance(MINUTE);
    expect(await claimedId(team.worker.claimTask())).toBe(task_id);
  });
});
