import { describe, expect, test } from "vitest";
import { DAY, HOUR } from "../../src/contract/limits.ts";
import { engines } from "../support/intray.ts";
import { reread, sendTask } from "../support/tasks.ts";
import { teamWithReceivers, untilIdle } from "./support.ts";

const limit = {
  episode: "first",
  cause: "usage_limit",
  reason: "Words of the agent",
  seconds: 30 * 3600,
  resets: true,
};

describe.each(engines)("a paused worker on %s", (engine) => {
  test("alerts its owner once for each episode, and shows on its mailbox until it ends", async () => {
    const { intray, owner, worker, receiver } = await teamWithReceivers({ engine });
    await owner.addNtfyChannel({ url: `${receiver.origin}/topic` });
    const shown = async () => (await owner.listMailboxes()).mailboxes.flatMap(({ pause }) => pause ?? []);
    const pause = await worker.reportPause(limit);
    const { body, headers } = await receiver.next();
    expect(String(body)).toMatch(
      /^Its agent has reached a usage limit. It resumes in 30 h 0 min, at .* UTC. Its tasks are kept.$/,
    );
    expect([headers["x-click"], await shown()]).toEqual([`${intray.url}/mailboxes/${worker.id}`, [pause]]);

    await intray.restart();
    await worker.reportPause(limit);
    await untilIdle(intray);
    expect(receiver.posts).toHaveLength(1);
    await worker.reportPause({ ...limit, episode: "second", cause: "signed_out", resets: false });
    expect(String((await receiver.next()).body)).toMatch(/not signed in. It keeps trying/);
    await worker.endPause();
    expect(await shown()).toEqual([]);
  });

  test("holds its tasks' default deadlines for the length of the pause, and no chosen one", async () => {
    const members = await teamWithReceivers({ engine });
    const { intray, worker, requester } = members;
    const tasks = [
      await sendTask(members),
      await sendTask(members, { expires_at: new Date(Date.now() + 2 * DAY).toISOString() }),
      await sendTask({ requester: worker, worker: requester }),
    ];
    const statusesAfter = async (hours) => {
      await intray.advance(hours * HOUR);
      return Promise.all(tasks.map(async (task) => (await reread(members, task)).status));
    };
    await worker.reportPause(limit);
    await worker.reportPause(limit);
    expect(await statusesAfter(25)).toEqual(["submitted", "submitted", "expired"]);
    expect(await statusesAfter(28)).toEqual(["submitted", "expired", "expired"]);
    expect(await statusesAfter(2)).toEqual(["expired", "expired", "expired"]);
  });
});
