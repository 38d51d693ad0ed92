import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { engines, startIntray, team } from "../support/intray.ts";
import { sendTask } from "../support/tasks.ts";

const moves = ["send", "send", "claim", "claim", "choosy claim", "start", "cancel", "edit", "put back"];
const steps = fc.record({ move: fc.constantFrom(...moves), pick: fc.nat(1000), elsewhere: fc.nat(9) });

describe.each(engines)("on %s", (engine) => {
  test("whatever happens to a queue, a claim takes its oldest waiting task", async () => {
    const { intray, owner, requester } = await team({ engine });
    const other = await intray.mailbox(owner);
    // On PostgreSQL, one step in ten goes through a second server.
    const { database, data } = intray.options;
    const second = database ? await startIntray({ database, data, clock: intray.clock }) : intray;
    let claimed = 0;

    const property = fc.asyncProperty(fc.array(steps, { minLength: 120, maxLength: 120 }), async (script) => {
      const home = await intray.mailbox(owner, "worker", ["task_manage"]);
      const away = createClient({ url: second.url, token: home.token });
      for (const peer of [requester, other]) await intray.pair(peer, home);
      const tasks = [];

      for (const { move, pick, elsewhere } of script) {
        const worker = elsewhere === 0 ? away : home;
        const active = tasks.filter(({ state }) => state !== "canceled");
        const task = active[pick % active.length];
        if (move === "send") {
          const from = pick % 3 === 0 ? other : requester;
          const { task_id } = await sendTask({ requester: from, worker: home });
          tasks.push({ taskId: task_id, from: from.id, state: "submitted" });
        } else if (move.endsWith("claim")) {
          const from = move === "claim" ? undefined : [other.id];
          const oldest = tasks.find((one) => one.state === "submitted" && (from?.includes(one.from) ?? true));
          expect((await worker.claimTask({ from })).task?.task_id).toBe(oldest?.taskId);
          if (oldest) [oldest.state, claimed] = ["working", claimed + 1];
        } else if (task) {
          const state = { start: "working", cancel: "canceled", "put back": "submitted" }[move];
          await worker.queueUpdate({ taskId: task.taskId, ...(state ? { state } : { metadata: { pick } }) });
          task.state = state ?? task.state;
        }
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 4, endOnFailure: true });
    expect(claimed).toBeGreaterThan(50);
  });
});
