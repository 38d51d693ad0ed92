import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { completedTask } from "../comparisons/protocols.ts";
import { claim } from "../drivers/http.ts";
import { Connection } from "../support/connection.ts";
import { medianTimes, rounded, times } from "../support/numbers.ts";
import { cpuTime, node, residentMegabytes, scratchFolder } from "../support/processes.ts";
import { atMost, type Section } from "../support/report.ts";
import { type Intray, intrayCommand, startIntray } from "../support/servers.ts";

/** Percentages of a core: while the claims wait, and over a whole wait, in which each ends and is sent again. */
async function costOfWaiting({ url, worker, pid }: Intray, waiters: number): Promise<[number, number]> {
  const connections = times(waiters, () => new Connection(url));
  for (const connection of connections) claim(connection, worker).catch(() => {});
  const cpuAfter = async (seconds: number): Promise<number> => {
    await sleep(seconds * 1000);
    return cpuTime(pid);
  };
  const [start, beforeRenewals, end] = [await cpuAfter(10), await cpuAfter(35), await cpuAfter(15)];
  for (const connection of connections) connection.close();
  return [(beforeRenewals - start) / 35e4, (end - start) / 50e4];
}

export async function footprint(): Promise<Section> {
  const intray = await startIntray();
  await sleep(3000);
  const idleMemory = residentMegabytes(intray.pid);

  const config = join(scratchFolder(), "mailbox.json");
  writeFileSync(config, JSON.stringify(intray.worker), { mode: 0o600 });
  const get = [intrayCommand, "mailbox", "--config", config, "task", "get", await completedTask(intray)];
  const oneRequest = `require("http").get("${intray.url}/healthz", (reply) => reply.pipe(process.stdout))`;
  const rows = [];
  const commandTargets = [];
  for (const program of [process.execPath, node]) {
    const version = execFileSync(program, ["--version"], { encoding: "utf8" }).trim();
    // A clean environment, since NODE_EXTRA_CA_CERTS slows every start of Node 20 and so flatters the ratio.
    const [bare, floor, command] = (await medianTimes(
      30,
      [["-e", "0"], ["-e", oneRequest], get].map((args) => () => execFileSync(program, args, { env: {} })),
    )) as [number, number, number];
    rows.push({
      name: `Node ${version}`,
      "node -e 0, ms": rounded(bare),
      "one bare request, ms": rounded(floor),
      "mailbox task get, ms": rounded(command),
    });
    commandTargets.push(atMost(`mailbox task get ÷ node -e 0, ${version}`, command / bare, 1.6));
  }
  const [waiting, withRenewals] = await costOfWaiting(intray, 5000);
  return {
    title: "Starting and idling",
    rows,
    targets: [
      ...commandTargets,
      atMost("Server ready, ms", intray.startTime, 1500),
      atMost("Idle server, MB", idleMemory, 150),
      atMost("5,000 waiting claims, % of a core", waiting, 1),
      atMost("The same, counting their renewal every 50 s", withRenewals, 1),
    ],
  };
}
