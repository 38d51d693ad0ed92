import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "../src/client/index.ts";
import { median, percentile, rounded } from "./support/numbers.ts";
import { afterwards } from "./support/processes.ts";
import type { Row, Section } from "./support/report.ts";
import { startIntray } from "./support/servers.ts";

const [warmUps, samples] = [100, 500];

/** It passes its challenge. After that it answers each post, or, if `dead`, leaves each one hanging. */
async function startReceiver(dead: boolean): Promise<{ url: string; arrivals: EventEmitter }> {
  const arrivals = new EventEmitter();
  const server = createServer(async (request, response) => {
    const { challenge, data } = (await json(request)) as { challenge?: string; data?: { task_id: string } };
    if (data) arrivals.emit("post", data.task_id, performance.now());
    if (challenge || !dead) response.end(JSON.stringify({ challenge }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterwards(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, arrivals };
}

function row(name: string, delays: number[]): Row {
  return { name, "p50 ms": rounded(median(delays)), "p99 ms": rounded(percentile(delays, 0.99)) };
}

/**
 * How soon a webhook hears of a new task while another, on the same mailbox, never answers. The commit
 * falls between the request and its reply, so the target is judged from the request, the harder of the two.
 */
export async function webhookDelay(): Promise<Section> {
  const [dead, alive] = [await startReceiver(true), await startReceiver(false)];
  process.env.INTRAY_ALLOW_WEBHOOK_ORIGIN = `${dead.url},${alive.url}`;
  const intray = await startIntray();
  const [requester, worker] = [createClient(intray.requester), createClient(intray.worker)];
  const secret = `whsec_${randomBytes(32).toString("base64")}`;
  for (const { url } of [dead, alive]) await worker.createSubscription({ url, secret });

  const [fromRequest, fromReply]: [number[], number[]] = [[], []];
  for (let count = 0; count < warmUps + samples; count++) {
    const arrival = once(alive.arrivals, "post");
    const sentAt = performance.now();
    const task = await requester.createTask({
      recipient_id: intray.worker.mailbox_id,
      title: "Echo",
      request: "Hello",
    });
    const repliedAt = performance.now();
    const [taskId, arrivedAt] = await arrival;
    if (taskId !== task.task_id) throw new Error("The webhook reported another task");
    fromRequest.push(arrivedAt - sentAt);
    fromReply.push(arrivedAt - repliedAt);
    await sleep(10);
  }
  const [request, reply] = [fromRequest.slice(warmUps), fromReply.slice(warmUps)];
  return {
    title: "Webhook arrival, with a dead receiver subscribed too",
    rows: [row("from the request", request), row("from its reply", reply)],
    targets: [{ name: "request to arrival, p50 ms", measured: rounded(median(request)), atMost: 10 }],
  };
}
