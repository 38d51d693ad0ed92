import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import pg from "pg";
import { freePort } from "./ports.ts";
import { findPostgres } from "./system.ts";

/** PostgreSQL refuses to run as root. */
export const unprivileged = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** A throwaway PostgreSQL server from the system's programs. */
export async function startPostgres(settings = {}) {
  const folder = mkdtempSync(join(tmpdir(), "intray-postgres-"));
  if (unprivileged) chownSync(folder, unprivileged.uid, unprivileged.gid);
  const options = { ...unprivileged, cwd: folder, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  const data = join(folder, "data");
  execFileSync(
    findPostgres("initdb"),
    ["-D", data, "-U", "intray", "-A", "trust", "-E", "UTF8", "--no-sync"],
    options,
  );
  const port = await freePort();
  const all = {
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: "",
    max_connections: 300,
    ...settings,
  };
  const flags = Object.entries(all).map(([name, value]) => `--${name}=${value}`);
  let server: ReturnType<typeof spawn> | undefined;

  async function start() {
    const started = spawn(findPostgres("postgres"), ["-D", data, ...flags], {
      ...options,
      stdio: ["ignore", "ignore", "pipe"],
    });
    server = started;
    let said = "";
    await new Promise((resolve, reject) => {
      createInterface(started.stderr).on("line", (line) => {
        said = line;
        if (line.includes("ready to accept connections")) resolve(undefined);
      });
      started.on("exit", () => reject(new Error(`PostgreSQL did not start: ${said}`)));
    });
  }

  /** SIGINT is a clean stop. SIGQUIT is a crash, which the next start recovers from. */
  async function stop(signal = "SIGINT") {
    const running = server;
    server = undefined;
    if (running?.kill(signal)) await once(running, "exit");
  }

  await start();
  return {
    url: `postgres://intray@127.0.0.1:${port}/postgres`,
    pid: () => server?.pid,
    start,
    stop,
    async remove() {
      await stop("SIGQUIT");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export async function queryPostgres(url, text, values = []) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** The URL of a new, empty database on the same server. */
export async function newDatabase(serverUrl) {
  const name = `intray_${randomUUID().replaceAll("-", "")}`;
  await queryPostgres(serverUrl, `create database ${name}`);
  return serverUrl.replace(/\/\w+$/, `/${name}`);
}
