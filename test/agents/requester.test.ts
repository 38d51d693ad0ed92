import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { ProcessFamily } from "../../src/worker/system/processes.ts";
import { commitFiles, shell, startedTeam } from "../worker/support.ts";
import { agents, mcpSettings } from "./pinned.ts";
import { startScriptedModel } from "./scripted-model.ts";

const unattended = { Codex: ["exec"], "OpenCode 1": ["run"], "OpenCode 2": ["run", "--standalone"] };

test.each(agents.filter(({ name }) => name in unattended))(
  "$name hands over a task with the MCP tools and reads its result",
  async (agent) => {
    const { intray, requester, worker, folder, workspace } = await startedTeam(shell);
    const model = await startScriptedModel();
    onTestFinished(model.close);
    commitFiles(workspace, { "a.txt": "one\n" });
    const task = {
      recipient_id: worker.id,
      title: "Multiply",
      request: "echo product $((6 * 7))",
      request_key: "1",
    };
    // OpenCode 2 sends its first request before it has loaded any MCP tools.
    const lookAround = () => sleep(2000, { read: join(workspace, "a.txt") });
    model.play(lookAround, { server: "intray", tool: "create_task", args: task }, (seen) => {
      const task_id = seen.match(/task_id\W+([0-9a-f]{32})/)?.[1];
      return { server: "intray", tool: "get_task", args: { task_id, after_revision: 2, wait_seconds: 30 } };
    });

    const family = new ProcessFamily(crypto.randomUUID());
    onTestFinished(() => family.end());
    const child = family.start({
      executable: agent.cli,
      args: [...unattended[agent.name], "Have the worker multiply"],
      cwd: workspace,
      env: agent.prepare(folder, model.url, mcpSettings(agent, intray.url, requester.token)),
    });
    child.stdin.end();
    child.stdout.resume();
    const errors = child.stderr.toArray();
    const [status] = await once(child, "exit");
    await family.end();
    expect(status, (await errors).join("")).toBe(0);
    expect(model.requests.at(-1)).toContain("product 42");
  },
);
