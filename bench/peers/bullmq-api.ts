// BullMQ behind the least HTTP API that does Intray's job: tokens, encrypted content, and replies only
// after the sync. It has no history, quotas or notifications. Its workers take jobs ahead of the claims.
import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto";
import { type Job, Queue, Worker } from "bullmq";
import Fastify from "fastify";

const { port, redisPort, tokens } = JSON.parse(process.argv[2] as string);
const connection = { host: "127.0.0.1", port: redisPort };
const key = randomBytes(32);
const knownTokens = new Set(tokens.map((token: string) => hash("sha256", token)));

function seal(text: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", key, nonce);
  return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString("base64");
}

function unseal(sealed: string): string {
  const bytes = Buffer.from(sealed, "base64");
  const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, 12)).setAuthTag(
    bytes.subarray(-16),
  );
  return Buffer.concat([decipher.update(bytes.subarray(12, -16)), decipher.final()]).toString();
}

const queue = new Queue("tasks", { connection });
const unclaimed: Job[] = [];
const claims: ((job: Job) => void)[] = [];
const running = new Map<string, { finish(result: string): void; stored?(): void }>();

function run(job: Job): Promise<string> {
  return new Promise((finish) => {
    running.set(job.id as string, { finish });
    const claim = claims.shift();
    if (claim) claim(job);
    else unclaimed.push(job);
  });
}

for (let count = 0; count < 8; count++) {
  new Worker("tasks", run, { connection, concurrency: 8 }).on("completed", ({ id = "" }) => {
    running.get(id)?.stored?.();
    running.delete(id);
  });
}

function needs(...required: string[]): object {
  return { schema: { body: { type: "object", required } } };
}

const app = Fastify({ keepAliveTimeout: 0 });
app.addHook("onRequest", (request, _, done) => {
  const known = knownTokens.has(hash("sha256", request.headers.authorization?.slice(7) ?? ""));
  done(known ? undefined : new Error("unauthenticated"));
});
app.post("/v1/tasks", needs("title", "request", "request_key"), async ({ body }) => {
  const { title, request, request_key } = body as Record<string, string>;
  const job = await queue.add("task", seal(JSON.stringify({ title, request })), {
    jobId: `task-${request_key}`,
  });
  return { task_id: job.id, status: "submitted" };
});
app.post("/v1/claims", needs("request_key"), async () => {
  const job = unclaimed.shift() ?? (await new Promise<Job>((resolve) => claims.push(resolve)));
  return { task: { task_id: job.id, revision: 2, ...JSON.parse(unseal(job.data)) } };
});
app.post("/v1/tasks/:id/updates", needs("action", "result"), async ({ params, body }) => {
  const job = running.get((params as { id: string }).id);
  if (!job) throw new Error("task_not_found");
  await new Promise<void>((resolve) => {
    job.stored = resolve;
    job.finish(seal((body as { result: string }).result));
  });
  return { status: "completed" };
});
app.get("/completed", () => queue.getCompletedCount());

await app.listen({ port, host: "127.0.0.1" });
console.log("ready");
