// Saves a small sample of data as this version writes it: npx tsx test/operations/old-data/write.ts ENGINE
// Run it with sqlite and with postgres when a schema version is released. Never rewrite a sample.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createClient, signIn } from "../../../src/client/index.ts";
import { startServer } from "../../../src/server/server.ts";
import { createAccount } from "../../../src/services/accounts/accounts.ts";
import { backUp } from "../../../src/store/backups/backup.ts";
import { schemaVersion } from "../../../src/store/schema/version.ts";
import { databaseFile } from "../../../src/store/store.ts";
import { startPostgres } from "../../support/postgres.ts";
import { findPostgres } from "../../support/system.ts";
import { workingTask } from "../../support/tasks.ts";
import { startReceiver } from "../../torture/receiver.ts";
import { fill } from "../sample.ts";
import { key, login, readFolder, sampleFolder } from "./read.ts";

const engine = process.argv[2] ?? "sqlite";
const folder = sampleFolder(engine, schemaVersion);
mkdirSync(folder);
const postgres = engine === "postgres" ? await startPostgres() : undefined;
const database = postgres?.url;
const data = mkdtempSync(join(tmpdir(), "intray-old-data-"));
const receiver = await startReceiver();
const { url, services, close } = await startServer({
  data,
  database,
  key,
  port: 0,
  allowWebhookOrigins: [receiver.origin],
});
await createAccount(services, login);
const owner = await signIn({ url, ...login });

async function agent(label) {
  const { mailbox_id } = await owner.createMailbox({ label, permissions: ["task_manage"] });
  return { id: mailbox_id, token: (await owner.createCredential({ mailbox_id })).token };
}

const agents = { requester: await agent("requester"), worker: await agent("worker") };
const [requester, worker] = Object.values(agents).map((one) => ({
  ...createClient({ url, ...one }),
  ...one,
}));
await owner.pairMailbox({ mailbox_id: requester.id, peer_id: worker.id });
await fill({ owner, requester, worker }, { fileBytes: 100 });
const { task_id } = await workingTask({ requester, worker }, { lease_seconds: 3600 });
await worker.createTask({
  recipient_id: requester.id,
  title: "A part",
  request: "Help.",
  parent_id: task_id,
});
await worker.agentProfileTasks({ action: "create", arguments: { name: "Queued", metadata: { a: [1] } } });
await worker.createSubscription(receiver.subscription);

const saved = { written_at: Date.now(), agents, read: await readFolder(url, agents) };
await close();
receiver.close();

const save = (name, content) => writeFileSync(join(folder, `${name}.gz`), gzipSync(content));
save("expected.json", JSON.stringify(saved));
if (postgres) {
  const dump = execFileSync(findPostgres("pg_dump"), ["--inserts", "--no-owner", database]).toString();
  // Lines that begin with a backslash are for psql, which the tests do not use.
  save("dump.sql", dump.replace(/^\\.*\n/gm, ""));
  await backUp({ data, database, key }, join(data, "backup.db"), () => {});
  save("backup.db", readFileSync(join(data, "backup.db")));
  await postgres.remove();
} else {
  save("intray.db", readFileSync(databaseFile(data)));
}
rmSync(data, { recursive: true });
