import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { freePort } from "../support/ports.ts";
import { startPostgres } from "../support/postgres.ts";

const command = resolve(import.meta.dirname, "../../dist/intray.js");

/** Real `intray serve` processes: one on SQLite, or three on a PostgreSQL server of their own. */
export async function startCluster(engine, flags, report) {
  const folder = mkdtempSync(join(tmpdir(), "intray-torture-"));
  const postgres = engine === "postgres" ? await startPostgres() : undefined;
  const ports = [];
  while (ports.length < (postgres ? 3 : 1)) ports.push(await freePort());
  const urls = ports.map((port) => `http://127.0.0.1:${port}`);
  const env = { INTRAY_DATABASE: postgres?.url, INTRAY_KEY: randomBytes(32).toString("base64") };
  const servers = [];

  async function start(index) {
    const args = ["serve", "--data", folder, "--port", ports[index], "--url", urls[0], ...flags];
    const server = spawn(process.execPath, [command, ...args], { env, stdio: ["ignore", "pipe", "pipe"] });
    const exited = once(server, "exit").then(([status, signal]) => {
      if (signal !== "SIGKILL") report(`A server ended by itself, with ${signal ?? `status ${status}`}.`);
    });
    servers[index] = { server, exited };
    createInterface(server.stderr).on("line", (line) => {
      if (!/^\{"level":[1-4]0/.test(line)) report(`A server logged: ${line}`);
    });
    const ready = await Promise.race([once(createInterface(server.stdout), "line"), exited]);
    if (!ready) throw new Error("A server did not start.");
    return JSON.parse(ready[0]);
  }

  function kill({ server, exited }) {
    server.kill("SIGKILL");
    return exited;
  }

  return {
    urls,
    /** Gives what the first server printed. */
    startAll: async () => (await Promise.all(ports.map((_, index) => start(index))))[0],

    /** Breaks something and brings it back. Says what it was. */
    async strike(turn, { between }) {
      if (postgres && turn % 3 === 2) {
        const crash = turn % 12 !== 11;
        await postgres.stop(crash ? "SIGQUIT" : "SIGINT");
        await postgres.start();
        return crash ? "PostgreSQL crashes" : "PostgreSQL restarts";
      }
      const index = between(0, ports.length - 1);
      await kill(servers[index]);
      await start(index);
      return "servers killed";
    },

    async remove() {
      await Promise.all(servers.map(kill));
      await postgres?.remove();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
