import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createClient, followTask } from "../src/client/index.ts";
import { median, percentile, rounded } from "./support/numbers.ts";
import { cleanUp, launch, node, residentMegabytes, scratchFolder } from "./support/processes.ts";
import { markdown, type Section } from "./support/report.ts";
import { intrayCommand, startIntray } from "./support/servers.ts";

const tasks = 100;
const logLines = 100;

/** How soon a waiting worker's command starts after a create call begins, how soon its log can be read, and the idle worker's memory. */
export async function automaticWorker(): Promise<Section> {
  const { requester, worker } = await startIntray();
  const folder = scratchFolder();
  const file = join(folder, "worker.json");
  const command = { agent: "command", executable: "sh" };
  const settings = { mailboxConfig: "mailbox.json", workspace: ".", allowedPeers: [requester.mailbox_id] };
  writeFileSync(join(folder, "mailbox.json"), JSON.stringify(worker));
  writeFileSync(file, JSON.stringify({ ...settings, ...command }));
  const pid = launch("sh", [
    "-c",
    'exec "$@" 2>/dev/null',
    "sh",
    node,
    intrayCommand,
    "worker",
    "run",
    "--config",
    file,
  ]).pid as number;

  const client = createClient(requester);
  async function delay(): Promise<number> {
    const began = performance.timeOrigin + performance.now();
    const { task_id } = await client.createTask({
      recipient_id: worker.mailbox_id,
      title: "Time",
      request: "exec date +%s%N",
    });
    for await (const { result } of followTask(client, task_id))
      if (result) return Number(result) / 1e6 - began;
    throw new Error("The worker's command failed");
  }

  /** The command logs the time every 50 ms. */
  async function logDelays(): Promise<number[]> {
    const request = `for line in $(seq ${logLines}); do date +%s%N >&2; sleep 0.05; done; echo Done`;
    const { task_id } = await client.createTask({ recipient_id: worker.mailbox_id, title: "Log", request });
    const delays: number[] = [];
    for (let after_sequence = 0; delays.length < logLines; ) {
      const { entries, next_sequence } = await client.readLog({ task_id, after_sequence, wait_seconds: 10 });
      const now = performance.timeOrigin + performance.now();
      delays.push(...entries.flatMap(({ text }) => text.split("\n")).map((time) => now - Number(time) / 1e6));
      after_sequence = next_sequence;
    }
    return delays;
  }

  await sleep(3000);
  const fresh = residentMegabytes(pid);
  const delays: number[] = [];
  for (let count = 0; count < tasks; count++) {
    delays.push(await delay());
    await sleep(30);
  }
  await sleep(3000);
  const used = residentMegabytes(pid);
  const slowestLine = rounded(Math.max(...(await logDelays())));

  const row = {
    name: "A command",
    "create to start p50 ms": rounded(median(delays)),
    "p99 ms": rounded(percentile(delays, 0.99)),
    "slowest log line, ms": slowestLine,
    "idle MB": rounded(fresh),
    [`idle MB after ${tasks} tasks`]: rounded(used),
  };
  const targets = [
    { name: "Create to start, p50 ms", measured: rounded(median(delays)), atMost: 50 },
    { name: "From a printed line to its reader, ms", measured: slowestLine, atMost: 500 },
    { name: "Idle worker, MB", measured: rounded(Math.max(fresh, used)), atMost: 80 },
  ];
  return { title: "The automatic worker", rows: [row], targets };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(markdown(await automaticWorker().finally(cleanUp)));
}
