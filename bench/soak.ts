import { fork } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Argument, Command } from "commander";
import { type AgentClient, createClient } from "../src/client/index.ts";
import { DAY, HOUR, MINUTE, MiB, SECOND } from "../src/contract/limits.ts";
import { request, result } from "./drivers/driver.ts";
import { median, milliseconds, percentile, rounded, times } from "./support/numbers.ts";
import {
  afterwards,
  benchPath,
  cleanUp,
  residentMegabytes,
  scratchFolder,
  stop,
} from "./support/processes.ts";
import { atMost, markdown, type Row, type Section } from "./support/report.ts";
import type { Census, Ready } from "./support/time-machine.ts";

interface Server {
  pid: number;
  data: string;
  requester: AgentClient;
  worker: AgentClient;
  /** Moves the server's clock forward, and says what it holds. */
  advance(milliseconds: number): Promise<Census>;
  send(): Promise<unknown>;
}

async function startServer(): Promise<Server> {
  const data = scratchFolder();
  const child = fork(benchPath("support/time-machine.ts"), [data]);
  afterwards(() => stop(child));
  const [credentials]: Ready[] = await once(child, "message");
  const [requester, worker] = credentials.map((credential) => createClient({ ...credential, retries: 0 }));
  return {
    pid: child.pid as number,
    data,
    requester,
    worker,
    async advance(milliseconds) {
      child.send(milliseconds);
      return (await once(child, "message"))[0];
    },
    send: () => requester.createTask({ recipient_id: credentials[1].mailbox_id, title: "A task", request }),
  };
}

function megabytesIn(folder: string): number {
  return readdirSync(folder).reduce((sum, file) => sum + statSync(join(folder, file)).size, 0) / MiB;
}

/** Steady work, while the clock runs so fast that a task is erased 32 seconds after it was made. */
async function soak({ minutes, rate }: Settings): Promise<Section> {
  const server = await startServer();
  const lifecycle = async (): Promise<void> => {
    await server.send();
    const { task } = await server.worker.claimTask();
    if (!task) throw new Error("A task was missing from the queue");
    await server.worker.updateTask({
      task_id: task.task_id,
      revision: task.revision,
      action: "complete",
      result,
    });
  };

  const rows: Row[] = [];
  const started = Date.now();
  let done = 0;
  for (let tick = 1; rows.length < minutes; tick++) {
    await Promise.all(times(rate / 10, lifecycle));
    done += rate / 10;
    const { tasks, heapBytes } = await server.advance(0.6 * HOUR);
    await sleep(Math.max(0, started + tick * 100 - Date.now()));
    if (Date.now() < started + (rows.length + 1) * MINUTE) continue;
    rows.push({
      name: `minute ${rows.length + 1}`,
      lifecycles: done,
      "tasks held": tasks,
      "resident MiB": rounded(residentMegabytes(server.pid)),
      "heap MiB": rounded(heapBytes / MiB),
      "files MiB": rounded(megabytesIn(server.data)),
    });
  }
  const growth = (column: string): number =>
    rounded(Number(rows.at(-1)?.[column]) / Number(rows[Math.floor(minutes / 3)][column]));
  return {
    title: "Soak",
    rows,
    targets: ["resident MiB", "files MiB"].map((column) =>
      atMost(`${column}, growth after the first third`, growth(column), 1.1),
    ),
  };
}

/** Times a read and a write, in turn and without pause, while many tasks expire and then are erased. */
async function sweep({ tasks }: Settings): Promise<Section> {
  const server = await startServer();
  for (let made = 0; made < tasks; made += 200) await Promise.all(times(200, server.send));
  const { requester } = server;
  const { mailbox_id } = await requester.getMailbox();

  async function probe(
    name: string,
    jump: number,
    isOver: (census: Census, seconds: number) => boolean,
  ): Promise<Row> {
    const [started, delays] = [Date.now(), [] as number[]];
    const seconds = (): number => (Date.now() - started) / SECOND;
    for (
      let census = await server.advance(jump);
      !isOver(census, seconds());
      census = await server.advance(0)
    ) {
      for (let pair = 0; pair < 10; pair++) {
        delays.push(await milliseconds(() => requester.listTasks({ limit: 1 })));
        delays.push(
          await milliseconds(() => requester.sendMessage({ recipient_id: mailbox_id, text: "Probe" })),
        );
      }
    }
    return {
      name,
      seconds: rounded(seconds()),
      requests: delays.length,
      "p50 ms": rounded(median(delays)),
      "p99 ms": rounded(percentile(delays, 0.99)),
      "longest ms": rounded(percentile(delays, 1)),
    };
  }

  const rows = [
    await probe("nothing due", 0, (_, seconds) => seconds >= 15),
    await probe(`expiring ${tasks}`, DAY + HOUR, ({ due }) => !due),
    await probe(`erasing ${tasks}`, 8 * DAY, (census) => census.tasks === 0),
  ];
  const targets = rows
    .slice(1)
    .map((row) => atMost(`${row.name}, longest ms`, Number(row["longest ms"]), 50));
  return { title: "Sweep", rows, targets };
}

type Settings = Record<"minutes" | "rate" | "tasks", number>;

const sections: Record<string, (settings: Settings) => Promise<Section>> = { soak, sweep };
const command = new Command("npx tsx bench/soak.ts")
  .description("Shows that retention keeps a SQLite server small, and holds up no request. It needs Linux.")
  .addArgument(new Argument("[sections...]", "by default, both").choices(Object.keys(sections)))
  .option("--minutes <count>", "length of the soak", Number, 10)
  .option("--rate <count>", "lifecycles a second in the soak, in tens", Number, 200)
  .option("--tasks <count>", "tasks in the sweep", Number, 100_000)
  .parse();
for (const name of command.args.length > 0 ? command.args : Object.keys(sections)) {
  console.log(markdown(await sections[name](command.opts()).finally(cleanUp)));
}
