import { createClient } from "../../src/client/index.ts";
import { request, result } from "../drivers/driver.ts";
import { type Contestant, contest } from "../support/contest.ts";
import { scratchFolder } from "../support/processes.ts";
import { ratio, type Section, type Settings } from "../support/report.ts";
import { type Intray, startIntray, startPeer } from "../support/servers.ts";
import { countAt, intrayContestant } from "./lifecycles.ts";

export async function overA2a(settings: Settings): Promise<Section> {
  const contestants = [intrayContestant("Intray", "a2a", await startIntray())];
  if (!settings.alone) {
    const { url, pid } = await startPeer("a2a-sdk", { folder: scratchFolder(), result });
    contestants.push({
      name: "A2A SDK",
      driver: { name: "a2a", url },
      pids: [pid],
      count: () => countAt(url),
    });
  }
  const rows = await contest(contestants, settings);
  return {
    title: "Blocking sends over A2A",
    rows,
    targets: ratio(rows, "per second", "Intray", "A2A SDK", { atLeast: 3 }),
  };
}

export async function completedTask(intray: Intray): Promise<string> {
  const worker = createClient(intray.worker);
  const { task_id } = await createClient(intray.requester).createTask({
    recipient_id: intray.worker.mailbox_id,
    title: "A task",
    request,
  });
  await worker.updateTask({ task_id, revision: 1, action: "start" });
  await worker.updateTask({ task_id, revision: 2, action: "complete", result });
  return task_id;
}

export async function overMcp(settings: Settings): Promise<Section> {
  const intray = await startIntray();
  const task_id = await completedTask(intray);
  const servers: Record<string, { url: string; pid: number }> = { Intray: intray };
  if (!settings.alone)
    servers.McpServer = await startPeer("mcp-sdk", {
      task: await createClient(intray.worker).getTask({ task_id }),
    });

  const versions = ["2026-07-28", "2025-11-25"];
  const contestants = versions.flatMap((version) =>
    Object.entries(servers).map(
      ([name, { url, pid }]): Contestant => ({
        name: `${name} ${version}`,
        driver: { name: "mcp", url, token: intray.worker.token, version, task_id },
        pids: [pid],
      }),
    ),
  );
  const rows = await contest(contestants, settings);
  const targets = versions.flatMap((version) =>
    ratio(rows, "server CPU µs", `Intray ${version}`, `McpServer ${version}`, { atMost: 0.5 }),
  );
  return { title: "get_task over MCP", rows, targets };
}
