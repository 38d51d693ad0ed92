import { expect, test } from "vitest";
import { listProcesses } from "../../src/worker/system/process-table.ts";
import { decide } from "../support/tasks.ts";
import { approvalsAsked } from "../worker/support.ts";
import { agents } from "./pinned.ts";
import { finish } from "./scripted-model.ts";
import { agentTeam, standIn } from "./support.ts";

// Each of them waits for over a minute, so they all wait at once.
test("every agent is stopped while a person is slow to approve a host, and then goes on", async () => {
  const site = await standIn("heron");
  const fetch = { shell: `curl -sS http://packages.example.com:${site.port}/` };

  async function waitForHost(agent) {
    const { model, send, reaches, owner, intray } = await agentTeam(agent, { sandbox: "auto" });
    // Codex returns to its model while a command is still running.
    const afterApproval = (seen) => {
      const isApproved = seen.includes("A person approved this");
      model.play(isApproved ? finish("Fetched") : afterApproval);
      return isApproved ? fetch : { say: "Waiting." };
    };
    model.play(fetch, afterApproval);
    const asking = await reaches(await send("Fetch it"), "awaiting_approval");
    const isRunning = () => listProcesses().some((one) => one.hasInEnvironment(`${asking.task_id}-1/home`));
    await expect.poll(isRunning, { timeout: 90_000, interval: 1000 }).toBe(false);
    await intray.advance(3 * 86_400_000);
    await decide(owner, asking, "approved");

    const done = await reaches(asking, "completed");
    expect([done.result, approvalsAsked(done)], agent.name).toEqual(["Fetched", 1]);
    expect(model.requests.at(-1), agent.name).toMatch(/Fetch it.*heron/s);
  }
  await Promise.all(agents.map(waitForHost));
  expect(site.visits).toHaveLength(agents.length);
});
