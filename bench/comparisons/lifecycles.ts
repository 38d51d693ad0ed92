import { bearer, Connection } from "../support/connection.ts";
import { type Contestant, contest } from "../support/contest.ts";
import { ratio, type Section, type Settings } from "../support/report.ts";
import { type Intray, startDatabase, startIntray, startPeer, startRedis } from "../support/servers.ts";

export function intrayContestant(
  name: string,
  driver: string,
  intray: Intray,
  otherPids: number[] = [],
): Contestant {
  const { url, requester, worker, pid, countCompleted } = intray;
  const pickup = driver === "http" || undefined;
  return {
    name,
    driver: { name: driver, url, requester, worker },
    pids: [pid, ...otherPids],
    count: countCompleted,
    pickup,
  };
}

export async function countAt(url: string, token = ""): Promise<number> {
  const connection = new Connection(url);
  return Number(
    await connection.request("GET", "/completed", bearer(token)).finally(() => connection.close()),
  );
}

async function sqlitePeers(): Promise<Contestant[]> {
  const [behindApi, direct, echo] = [await startRedis(), await startRedis(), await startPeer("echo")];
  const api = await startPeer("bullmq-api", { redisPort: behindApi.port, tokens: ["requester", "worker"] });
  return [
    {
      name: "BullMQ over HTTP",
      driver: { name: "http", url: api.url, requester: { token: "requester" }, worker: { token: "worker" } },
      pids: [api.pid, behindApi.pid],
      count: () => countAt(api.url, "worker"),
      pickup: true,
    },
    {
      name: "BullMQ directly",
      driver: { name: "bullmq", port: direct.port },
      pids: [direct.pid],
      pickup: true,
    },
    {
      name: "Bare node:http echo, three times",
      driver: { name: "echo", url: echo.url },
      pids: [echo.pid],
      pickup: true,
    },
  ];
}

export async function onSqlite(settings: Settings): Promise<Section> {
  const [http, client] = ["Intray over HTTP", "Intray's client"];
  const ours = [
    intrayContestant(http, "http", await startIntray()),
    intrayContestant(client, "client", await startIntray()),
  ];
  const rows = await contest([...ours, ...(settings.alone ? [] : await sqlitePeers())], settings);
  const targets = [
    ratio(rows, "per second", http, "BullMQ over HTTP", { atLeast: 2 }),
    ratio(rows, "per second", client, "BullMQ directly", { atLeast: 1 }),
    ...["BullMQ over HTTP", "BullMQ directly"].flatMap((peer) =>
      ["pickup p50 ms", "pickup p99 ms"].map((column) => ratio(rows, column, http, peer, { atMost: 0.65 })),
    ),
  ];
  return { title: "Lifecycles on SQLite", rows, targets: targets.flat() };
}

export async function onPostgres(settings: Settings): Promise<Section> {
  const ours = { "Intray over HTTP": "http", "Intray's client": "client" };
  const peers = settings.alone ? [] : ["graphile-worker", "pg-boss"];
  const contestants: Contestant[] = [];
  // Each has a database server of its own, so that none pays for another's vacuum.
  for (const [name, driver] of Object.entries(ours)) {
    const { url, pid } = await startDatabase();
    contestants.push(intrayContestant(name, driver, await startIntray({ database: url }), [pid]));
  }
  for (const name of peers) {
    const { url, pid } = await startDatabase();
    contestants.push({ name, driver: { name, url }, pids: [pid], pickup: true });
  }
  const rows = await contest(contestants, settings);
  const targets = Object.keys(ours).flatMap((name) =>
    peers.flatMap((peer) => ratio(rows, "per second", name, peer, { atLeast: 2 })),
  );
  return { title: "Lifecycles on PostgreSQL", rows, targets };
}
