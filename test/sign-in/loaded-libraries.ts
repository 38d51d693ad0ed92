// Runs in a process of its own, and says whether better-auth is loaded before and after a sign-in.
import { Session } from "node:inspector/promises";
import { createLog } from "../../src/server/log.ts";
import { startServer } from "../../src/server/server.ts";

const scripts = [];
const inspector = new Session();
inspector.connect();
inspector.on("Debugger.scriptParsed", ({ params }) => scripts.push(params.url));

async function isLoaded() {
  await inspector.post("Debugger.enable");
  await inspector.post("Debugger.disable");
  return scripts.some((url) => /node_modules\/@?better-auth/.test(url));
}

const { callers, ...options } = JSON.parse(process.argv[2]);
const { url, close } = await startServer({ ...options, log: createLog("silent") });
const post = (path, headers, body) =>
  fetch(url + path, { method: "POST", headers, body: JSON.stringify(body) });

const statuses = [];
await fetch(`${url}/.well-known/oauth-authorization-server`);
for (const headers of callers) {
  const reply = headers.cookie
    ? await fetch(`${url}/v1/account`, { headers })
    : await post(
        "/mcp",
        { ...headers, "content-type": "application/json" },
        { jsonrpc: "2.0", id: 1, method: "tools/list" },
      );
  statuses.push(reply.status);
}
const before = await isLoaded();
await post("/api/auth/sign-in/email", {}, { email: "owner@example.com", password: "a wrong guess" });
process.stdout.write(JSON.stringify({ statuses, before, after: await isLoaded() }));
await close();
