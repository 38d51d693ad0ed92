// Saves a small data folder as this version writes it: npx tsx test/operations/old-data/write.ts
// Run it for each new schema version. Never run it for a version that has been released.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createClient, signIn } from "../../../src/client/index.ts";
import { startServer } from "../../../src/server/server.ts";
import { createAccount } from "../../../src/services/accounts/accounts.ts";
import { schemaVersion } from "../../../src/store/schema/version.ts";
import { databaseFile } from "../../../src/store/store.ts";
import { workingTask } from "../../support/tasks.ts";
import { startReceiver } from "../../torture/receiver.ts";
import { fill } from "../sample.ts";
import { key, login, readFolder } from "./read.ts";

const data = mkdtempSync(join(tmpdir(), "intray-old-data-"));
const receiver = await startReceiver();
const { url, services, close } = await startServer({
  data,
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

const folder = join(import.meta.dirname, `schema-${schemaVersion}`);
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, "intray.db.gz"), gzipSync(readFileSync(databaseFile(data))));
writeFileSync(join(folder, "expected.json.gz"), gzipSync(JSON.stringify(saved)));
rmSync(data, { recursive: true });
