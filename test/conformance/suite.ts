import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../support/intray.ts";

/** The suite needs Node 22, so the two live outside the project's dependencies, and are kept between runs. */
const folder = process.env.INTRAY_TEST_CONFORMANCE ?? join(tmpdir(), "intray-conformance");
const node = `node-linux-${process.arch}`;
const dependencies = { "@modelcontextprotocol/conformance": "0.2.0-alpha.12", [node]: "22.22.0" };

export function installSuite() {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags], { cwd: folder, stdio: "inherit" });
}

/** The suite cannot send a token. This adds one, and passes on everything else as it is, even `Host`. */
export async function proxyWithToken(url, token) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "authorization", `Bearer ${token}`];
    const forwarded = request(url, { method: incoming.method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close().closeAllConnections();
  });
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

/** Gives the scenario's checks, each with an `id` and a `status`. */
export async function runScenario(url, version, scenario) {
  const output = scratchFolder();
  const [program, script] = [`${node}/bin/node`, ".bin/conformance"].map((path) =>
    join(folder, "node_modules", path),
  );
  const flags = ["--url", url, "--spec-version", version, "--scenario", scenario, "--output-dir", output];
  const suite = spawn(program, [script, "server", ...flags], {
    cwd: output,
    env: {},
    stdio: ["ignore", "ignore", "inherit"],
  });
  await once(suite, "exit");
  return JSON.parse(readFileSync(join(output, readdirSync(output)[0], "checks.json"), "utf8"));
}
