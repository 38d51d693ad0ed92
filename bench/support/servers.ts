import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient, signIn } from "../../src/client/index.ts";
import type { CredentialFile } from "../../src/contract/operations/owner.ts";
import { freePort } from "../../test/support/ports.ts";
import { startPostgres } from "../../test/support/postgres.ts";
import {
  afterwards,
  benchPath,
  launch,
  launchScript,
  node,
  printed,
  scratchFolder,
  stop,
} from "./processes.ts";

export const intrayCommand = benchPath("../dist/intray.js");

export const owner = { email: "owner@example.com", password: "a password for the benchmark" };

export interface Intray {
  url: string;
  pid: number;
  /** From starting the process until it was ready, in milliseconds. */
  startTime: number;
  data: string;
  requester: CredentialFile;
  worker: CredentialFile;
  /** How many tasks the worker has completed, counted through the API. */
  countCompleted(): Promise<number>;
  stop(): Promise<void>;
}

export interface IntraySettings {
  database?: string;
  nodeFlags?: string[];
  /** Runs before the server starts. */
  fill?(data: string, requester: CredentialFile, worker: CredentialFile): Promise<void>;
}

/** The built server with its defaults, and two paired mailboxes. */
export async function startIntray({ database, fill, nodeFlags = [] }: IntraySettings = {}): Promise<Intray> {
  const folder = scratchFolder();
  const data = join(folder, "data");
  const store = ["--data", data, ...(database ? ["--database", database] : [])];
  const admin = (...args: string[]): CredentialFile =>
    JSON.parse(
      execFileSync(node, [intrayCommand, "admin", ...args, ...store], {
        input: owner.password,
        encoding: "utf8",
      }),
    );
  admin("account", "create", "--email", owner.email, "--password-stdin");
  const [requester, worker] = ["requester", "worker"].map((label) =>
    admin("mailbox", "create", "--account", owner.email, "--label", label, "--permission", "task_manage"),
  ) as [CredentialFile, CredentialFile];
  await fill?.(data, requester, worker);

  // Room to work on top of a million retained tasks.
  const plans = join(folder, "plans.json");
  writeFileSync(plans, JSON.stringify({ max: { tasks: 2_000_000 } }));
  const flags = (process.env.BENCH_NODE_FLAGS ?? "").split(" ").filter(Boolean);
  const launched = performance.now();
  const server = launch(node, [
    ...flags,
    ...nodeFlags,
    intrayCommand,
    "serve",
    ...store,
    "--port",
    "0",
    "--plans",
    plans,
    "--log-level",
    "warn",
  ]);
  const { url } = JSON.parse(await printed(server, /^\{/));
  const startTime = performance.now() - launched;
  requester.url = url;
  worker.url = url;
  const client = createClient(worker);
  await client.acceptPeerInvitation({
    invitation: (await createClient(requester).createPeerInvitation()).invitation,
  });

  let [completed, after]: [number, string?] = [0];
  async function countCompleted(): Promise<number> {
    for (;;) {
      const { tasks } = await client.queueList({ state: "completed", cursor: after });
      if (tasks.length === 0) return completed;
      completed += tasks.length;
      after = tasks.at(-1)?.taskId;
    }
  }
  return {
    url,
    pid: server.pid as number,
    startTime,
    data,
    requester,
    worker,
    countCompleted,
    stop: () => stop(server),
  };
}

export function signInTo({ url }: Intray): ReturnType<typeof signIn> {
  return signIn({ url, ...owner });
}

/** As durable as Intray: every write is synced before it is acknowledged. */
export async function startRedis(): Promise<{ port: number; pid: number }> {
  const port = await freePort();
  const settings = {
    port,
    bind: "127.0.0.1",
    dir: scratchFolder(),
    appendonly: "yes",
    appendfsync: "always",
    save: "",
    "maxmemory-policy": "noeviction",
  };
  const redis = launch(
    "redis-server",
    Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]),
  );
  await printed(redis, /Ready to accept connections/);
  return { port, pid: redis.pid as number };
}

/** `delay` adds that many milliseconds to each round trip. */
export async function startDatabase({ delay = 0 } = {}): Promise<{ url: string; pid: number }> {
  const postgres = await startPostgres({ shared_buffers: "512MB", max_wal_size: "4GB" });
  afterwards(() => postgres.remove());
  const url = new URL(postgres.url);
  if (delay > 0) url.port = new URL((await startPeer("relay", { to: Number(url.port), delay })).url).port;
  return { url: url.href, pid: postgres.pid() };
}

/** One of the servers in `peers/`. */
export async function startPeer(name: string, settings: object = {}): Promise<{ url: string; pid: number }> {
  const port = await freePort();
  const peer = launchScript(`peers/${name}.ts`, { ...settings, port });
  await printed(peer, /^ready/);
  return { url: `http://127.0.0.1:${port}`, pid: peer.pid as number };
}
