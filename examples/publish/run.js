import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { createClient, followTask, signIn } from "intray";
import { agents, workOnce } from "./agents.js";
import { planArticle } from "./workflow.js";

const command = join(import.meta.dirname, "../../dist/intray.js");
const data = mkdtempSync(join(tmpdir(), "intray-example-"));
// No other INTRAY_ variable gets through, so this cannot touch a real server's database.
const env = { INTRAY_DATA: data, INTRAY_PORT: "0", INTRAY_LOG_LEVEL: "warn" };

function admin(args, input) {
  return JSON.parse(execFileSync(process.execPath, [command, "admin", ...args], { env, input }));
}

function mailbox(label) {
  return createClient(admin(["mailbox", "create", "--account", owner.email, "--label", label]));
}

const server = spawn(process.execPath, [command, "serve"], { env, stdio: ["ignore", "pipe", "inherit"] });
process.on("SIGINT", () => process.exit(130));
process.on("exit", () => {
  server.kill("SIGKILL");
  rmSync(data, { recursive: true, force: true, maxRetries: 5 });
});
const { value: ready } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();

const owner = {
  url: JSON.parse(ready).url,
  email: "owner@example.com",
  password: randomBytes(8).toString("hex"),
};
admin(["account", "create", "--email", owner.email, "--password-stdin"], owner.password);

const editor = mailbox("editor");
const work = [];
for (const [label, agent] of Object.entries(agents)) {
  const client = mailbox(label);
  await client.acceptPeerInvitation({ invitation: (await editor.createPeerInvitation()).invitation });
  work.push(workOnce(client, agent).then(({ result, note }) => console.log(`${label}: ${result ?? note}`)));
}

const { task_id } = await planArticle(editor, "Why agents need a mailbox");
for await (const { status, approval, url } of followTask(editor, task_id)) {
  process.exitCode = status === "completed" ? 0 : 1;
  if (status !== "awaiting_approval") continue;
  console.log(`Decide at ${url}, as ${owner.email} with the password ${owner.password}`);
  if (!process.argv.includes("--auto")) continue;
  await (await signIn(owner)).decideApproval({ task_id, approval_id: approval.id, decision: "approved" });
}
await Promise.all(work);
process.exit();
