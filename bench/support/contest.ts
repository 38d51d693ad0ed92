import { once } from "node:events";
import type { Measures } from "../drivers/run.ts";
import { median, percentile, rounded } from "./numbers.ts";
import { cpuTime, launchScript, printed } from "./processes.ts";
import type { Row, Settings } from "./report.ts";

export interface Contestant {
  name: string;
  /** A file in `drivers/`, and what it is given. */
  driver: { name: string } & Record<string, unknown>;
  /** The processes that serve it. */
  pids: number[];
  /** How many results it has stored. By default the driver is asked. */
  count?(): Promise<number>;
  pickup?: true;
}

type Measure = <Name extends keyof Measures>(name: Name, size?: number) => ReturnType<Measures[Name]>;

async function startDriver({ driver }: Contestant): Promise<{ measure: Measure; pid: number }> {
  const child = launchScript("drivers/run.ts", driver);
  await printed(child, /^ready/);
  const died = once(child, "exit").then(() => Promise.reject(new Error(`The ${driver.name} driver stopped`)));
  died.catch(() => {});
  const measure = async (name: string, size?: number): Promise<unknown> => {
    child.send([name, size]);
    return (await Promise.race([once(child, "message"), died]))[0].value;
  };
  return { measure: measure as Measure, pid: child.pid as number };
}

/** Takes the contestants in turn, round after round, so that a slow spell of the machine hits them alike. */
export async function contest(contestants: Contestant[], { rounds, seconds }: Settings): Promise<Row[]> {
  const entries = [];
  for (const contestant of contestants) {
    const figures = {
      rates: [] as number[],
      server: [] as number[],
      client: [] as number[],
      delays: [] as number[],
    };
    entries.push({ ...contestant, ...(await startDriver(contestant)), ...figures, done: 0 });
  }
  // Round 0 warms up, and is not counted.
  for (let round = 0; round <= rounds; round++) {
    for (const entry of entries) {
      const cpu = (): [number, number] => [
        entry.pids.reduce((sum, pid) => sum + cpuTime(pid), 0),
        cpuTime(entry.pid),
      ];
      const before = cpu();
      const run = await entry.measure("throughput", seconds);
      const after = cpu();
      const delays = entry.pickup ? ((await entry.measure("pickup", 200)) as number[]) : [];
      entry.done += run.done + delays.length;
      const stored = await (entry.count?.() ?? entry.measure("count"));
      if (stored !== null && stored !== entry.done)
        throw new Error(`${entry.name} stored ${stored} of ${entry.done} results`);
      if (round === 0) continue;
      entry.rates.push(run.done / run.seconds);
      entry.server.push((after[0] - before[0]) / run.done);
      entry.client.push((after[1] - before[1]) / run.done);
      entry.delays.push(...delays);
    }
  }
  return entries.map(({ name, rates, server, client, delays }) => ({
    name,
    "per second": rounded(median(rates)),
    slowest: rounded(Math.min(...rates)),
    fastest: rounded(Math.max(...rates)),
    "server CPU µs": rounded(median(server)),
    "client CPU µs": rounded(median(client)),
    ...(delays.length > 0 && {
      "pickup p50 ms": rounded(median(delays)),
      "pickup p99 ms": rounded(percentile(delays, 0.99)),
    }),
  }));
}
