import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { type AgentClient, createClient, signIn } from "../../src/client/index.ts";
import { limits, MiB, SECOND } from "../../src/contract/limits.ts";
import { times } from "../support/numbers.ts";
import { cleanUp, launchScript, printed, residentMegabytes } from "../support/processes.ts";
import { atMost, type Row, type Section } from "../support/report.ts";
import { type Intray, owner, signInTo, startDatabase, startIntray } from "../support/servers.ts";

interface Busy {
  intray: Intray;
  requester: AgentClient;
  worker: AgentClient;
  send(fields?: { depends_on?: string[] }): Promise<{ task_id: string }>;
}

/** Sets a load up, and gives the function that applies it and says how it ended. */
type Load = (busy: Busy) => Promise<() => Promise<string>>;

const largestResult = "x".repeat(limits.resultBytes);

async function started({ send, worker }: Busy, depends_on?: string[]): Promise<string> {
  const { task_id } = await send({ depends_on });
  await worker.updateTask({ task_id, revision: 1, action: "start", lease_seconds: 3600 });
  return task_id;
}

function complete({ worker }: Busy, task_id: string): Promise<unknown> {
  return worker.updateTask({ task_id, revision: 2, action: "complete", result: largestResult });
}

function tally(statuses: (number | string)[]): string {
  return [...new Set(statuses)]
    .map((status) => `${statuses.filter((one) => one === status).length} × ${status}`)
    .join(", ");
}

/** A request on a connection of its own, whose reply is read and thrown away. */
function call({ intray }: Busy, method: string, path: string, headers = {}) {
  const authorization = `Bearer ${intray.requester.token}`;
  const sent = httpRequest(intray.url + path, {
    method,
    agent: false,
    headers: { authorization, ...headers },
  });
  const status = once(sent, "response").then(
    async ([reply]) => once(reply.resume(), "end").then(() => reply.statusCode as number),
    () => "held open",
  );
  return { sent, status };
}

/** The root fails, and the load lasts until the last of its descendants has too. An expiry takes the same path. */
function cascade(build: (busy: Busy, root: string) => Promise<string>): Load {
  return async (busy) => {
    const { task_id } = await busy.send();
    const last = await build(busy, task_id);
    return async () => {
      await busy.worker.updateTask({ task_id, revision: 1, action: "fail" });
      while (
        (await busy.worker.getTask({ task_id: last, after_revision: 1, wait_seconds: 50 })).status !==
        "failed"
      );
      return "all failed";
    };
  };
}

const loads: Record<string, Load> = {
  async "A pack of 32 renewals, each with 50 inputs of 256 KiB"(busy) {
    const inputs = await Promise.all(times(limits.dependencies, () => started(busy)));
    for (const id of inputs) await complete(busy, id);
    const renewal = {
      operation: "renew_lease",
      arguments: { task_id: await started(busy, inputs) },
    } as const;
    return async () => {
      const { replies } = await busy.worker.packCalls({ calls: times(limits.callsInPack, () => renewal) });
      return tally(replies.map((reply) => ("error" in (reply as object) ? "refused" : "answered")));
    };
  },

  async "2,000 waits on a task that completes with 256 KiB"(busy) {
    const id = await started(busy);
    return async () => {
      const waits = times(2000, () => call(busy, "GET", `/v1/tasks/${id}?after_revision=2&wait_seconds=50`));
      for (const { sent } of waits) sent.end();
      await sleep(3 * SECOND);
      await complete(busy, id);
      return tally(await Promise.all(waits.map(({ status }) => status)));
    };
  },

  "A root with 40,000 descendants fails: 200 with 199 each": cascade(async ({ send }, root) => {
    let last = root;
    for (let branch = 0; branch < 200; branch++) {
      const { task_id } = await send({ depends_on: [root] });
      const leaves = await Promise.all(times(199, () => send({ depends_on: [task_id] })));
      last = leaves
        .map((leaf) => leaf.task_id)
        .sort()
        .at(-1) as string;
    }
    return last;
  }),

  "A chain of 2,000 fails": cascade(async ({ send }, root) => {
    let last = root;
    for (let depth = 0; depth < 2000; depth++) last = (await send({ depends_on: [last] })).task_id;
    return last;
  }),

  "2,000 invitations at once": async (busy) => async () => {
    const invitations = times(2000, () => call(busy, "POST", "/v1/invitations"));
    for (const { sent } of invitations) sent.end();
    return tally(await Promise.all(invitations.map(({ status }) => status)));
  },

  async "500 uploads that stall after 900 KiB"(busy) {
    const path = `/v1/tasks/${await started(busy)}/files?name=large`;
    const start = Buffer.alloc(0.9 * MiB);
    return async () => {
      const uploads = times(500, () => call(busy, "POST", path, { "content-length": 8 * MiB }));
      for (const { sent } of uploads) sent.on("error", () => {}).write(start);
      await sleep(5 * SECOND);
      for (const { sent } of uploads) sent.destroy();
      return tally(await Promise.all(uploads.map(({ status }) => status)));
    };
  },
};

/** A second account's mailbox. */
async function quietMailbox(intray: Intray): Promise<object> {
  const login = { email: "quiet@example.com", password: owner.password };
  const operator = await signInTo(intray);
  const { account_id } = await operator.signUp({
    ...login,
    token: new URL((await operator.invitePerson()).url).hash.slice(1),
  });
  await operator.setPlan({ account_id, plan: "max" });
  const person = await signIn({ url: intray.url, ...login });
  return person.createCredential({ mailbox_id: (await person.createMailbox({ label: "quiet" })).mailbox_id });
}

async function measure(name: string, load: Load, database?: string): Promise<Row> {
  const intray = await startIntray({ database, nodeFlags: ["--max-old-space-size=256"] });
  const [requester, worker] = [createClient(intray.requester), createClient(intray.worker)];
  const recipient_id = intray.worker.mailbox_id;
  const send: Busy["send"] = (fields) =>
    requester.createTask({ recipient_id, title: "A task", request: "Do it.", ...fields });
  const quiet = await quietMailbox(intray);
  const apply = await load({ intray, requester, worker, send });

  // The quiet account has a process of its own, so that making the load does not delay its stopwatch.
  const writer = launchScript("drivers/quiet-writer.ts", quiet);
  await printed(writer, /^ready/);
  let peak = 0;
  const watching = setInterval(() => {
    peak = Math.max(peak, residentMegabytes(intray.pid));
  }, 20);
  const began = performance.now();
  const outcome = await apply().finally(() => clearInterval(watching));
  const seconds = Math.round((performance.now() - began) / 100) / 10;
  writer.send("stop");
  const [slowest] = await once(writer, "message");
  return {
    name,
    outcome,
    seconds,
    "peak resident MB": Math.round(peak),
    "slowest quiet write, ms": Math.round(slowest),
  };
}

const engines = {
  SQLite: () => undefined,
  PostgreSQL: () => startDatabase(),
  "PostgreSQL 2 ms away": () => startDatabase({ delay: 2 }),
};

/** One account does its worst within the documented limits, while another writes without pause. */
export async function fairness(): Promise<Section> {
  const rows: Row[] = [];
  for (const [engine, start] of Object.entries(engines)) {
    for (const [name, load] of Object.entries(loads)) {
      const database = (await start())?.url;
      rows.push(await measure(`${engine}: ${name}`, load, database).finally(cleanUp));
    }
  }
  const slowest = Math.max(...rows.map((row) => Number(row["slowest quiet write, ms"])));
  return { title: "One account's worst", rows, targets: [atMost("Slowest quiet write, ms", slowest, 250)] };
}
