import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { ProcessFamily } from "../../src/worker/processes.ts";
import { commitFiles, shell, startedTeam } from "../worker/support.ts";
import { agents } from "./pinned.ts";
import { startScriptedModel } from "./scripted-model.ts";

/** Connects an agent to Intray's MCP server as its users would. Gives its environment and arguments. */
function connect({ agent, version, prepare }, root, modelUrl, url) {
  if (agent === "codex") {
    const server = [
      `url = "${url}"`,
      'bearer_token_env_var = "MAILBOX_TOKEN"',
      'default_tools_approval_mode = "approve"',
    ];
    return {
      env: prepare(root, modelUrl, [`mcp_servers.intray = { ${server.join(", ")} }`]),
      args: ["exec"],
    };
  }
  const intray = {
    type: "remote",
    url,
    oauth: false,
    headers: { Authorization: "Bearer {env:MAILBOX_TOKEN}" },
  };
  const mcp = version === 1 ? { intray } : { servers: { intray: { ...intray, codemode: false } } };
  return { env: prepare(root, modelUrl, { mcp }), args: version === 1 ? ["run"] : ["run", "--standalone"] };
}

test.each(agents)("$name hands over a task with the MCP tools and reads its result", async (agent) => {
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

  const { env, args } = connect(agent, folder, model.url, `${intray.url}/mcp`);
  const family = new ProcessFamily(crypto.randomUUID());
  onTestFinished(() => family.end());
  const child = family.start({
    executable: agent.cli,
    args: [...args, "Have the worker multiply"],
    cwd: workspace,
    env: { ...env, MAILBOX_TOKEN: requester.token },
  });
  child.stdin.end();
  child.stdout.resume();
  const errors = child.stderr.toArray();
  const [status] = await once(child, "exit");
  await family.end();
  expect(status, (await errors).join("")).toBe(0);
  expect(model.requests.at(-1)).toContain("product 42");
});
