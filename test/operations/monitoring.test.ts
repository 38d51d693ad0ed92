import { get } from "node:http";
import { describe, expect, test } from "vitest";
import { MINUTE } from "../../src/contract/limits.ts";
import { unauthenticatedRequestsPerMinute } from "../../src/server/http/unauthenticated.ts";
import { engines, startIntray, team } from "../support/intray.ts";
import { sendTask, taskAwaitingApproval } from "../support/tasks.ts";
import { fill } from "./sample.ts";

const bearer = (token) => ({ authorization: `Bearer ${token}` });

function statusOf({ url }, path, headers = {}) {
  return new Promise((resolve, reject) => {
    get(url + path, { headers }, (reply) => resolve(reply.resume().statusCode)).on("error", reject);
  });
}

describe("metrics", () => {
  test("are off by default, and need their own token", async () => {
    const plain = await startIntray();
    expect(await (await fetch(`${plain.url}/metrics`, { headers: bearer("s") })).text()).not.toContain(
      "intray_",
    );

    const { intray, worker } = await team({ metricsToken: "secret" });
    for (const headers of [{}, bearer("wrong"), bearer(worker.token)]) {
      expect(await statusOf(intray, "/metrics", headers)).toBe(401);
    }
    expect(await statusOf(intray, "/metrics", { ...bearer("secret"), host: "intray-2:7411" })).toBe(200);
  });

  test.each(engines)("count requests by route, and tasks by status, on %s", async (engine) => {
    const people = await team({ engine, metricsToken: "secret" });
    const { task_id } = await sendTask(people);
    await taskAwaitingApproval(people);
    await people.worker.getTask({ task_id });
    const text = await (await fetch(`${people.intray.url}/metrics`, { headers: bearer("secret") })).text();
    expect(text.split("\n")).toEqual(
      expect.arrayContaining([
        'intray_requests_total{method="POST",route="/v1/tasks",status="200"} 2',
        'intray_request_duration_seconds_count{method="GET",route="/v1/tasks/:task_id"} 1',
        'intray_tasks_unfinished{status="submitted"} 1',
        'intray_tasks_unfinished{status="awaiting_approval"} 1',
        'intray_tasks_unfinished{status="working"} 0',
        "intray_tasks_retained 2",
        "intray_database_up 1",
        "intray_sweep_lag_seconds 0",
        expect.stringMatching(/^process_resident_memory_bytes \d+/),
      ]),
    );
    expect(text).not.toContain(task_id);
  });
});

test("a server that is shutting down is not ready", async () => {
  const intray = await startIntray();
  expect(await statusOf(intray, "/healthz")).toBe(200);
  intray.services.waits.endAll();
  expect(await statusOf(intray, "/healthz")).toBe(503);
});

test("the fullest log is JSON, with routes and no content or secrets", async () => {
  const people = await team();
  const { intray, owner, requester, worker } = people;
  await fill(people);
  await statusOf(intray, "/v1/mailbox?token=misplaced");
  await intray.stop();
  expect(intray.log.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ method: "POST", route: "/v1/tasks", status: 200, address: "127.0.0.1" }),
  );
  const secrets = [requester.token, worker.token, owner.password, "misplaced"];
  for (const text of [...secrets, "Café", "Drop the table", "A private word", "notes.txt"]) {
    expect(intray.log.join("")).not.toContain(text);
  }
});

describe("unauthenticated callers", () => {
  const from = (address, token = "wrong") => ({ "x-forwarded-for": address, ...bearer(token) });

  /** A clock that stands still, so that a used-up allowance stays used up. */
  function stoppedClock() {
    const clock = {
      time: Date.now(),
      now: () => clock.time,
      elapsed: () => clock.time,
      after: () => () => {},
    };
    return clock;
  }

  async function useUp(intray, path, headers) {
    const statuses = new Set();
    for (let n = 0; n < unauthenticatedRequestsPerMinute; n++)
      statuses.add(await statusOf(intray, path, headers(n)));
    return [...statuses];
  }

  test("behind a named proxy are limited by their own address, and good tokens never are", async () => {
    const clock = stoppedClock();
    const { intray, worker } = await team({ clock, trustProxy: ["127.0.0.1"] });
    expect(await useUp(intray, "/v1/mailbox", (n) => from(`10.9.9.${n % 250}, 192.0.2.1`))).toEqual([401]);
    const refused = await fetch(`${intray.url}/v1/mailbox`, { headers: from("192.0.2.1") });
    expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "1"]);
    expect(await statusOf(intray, "/mcp", from("192.0.2.1"))).toBe(429);
    expect(await statusOf(intray, "/v1/mailbox", from("192.0.2.2"))).toBe(401);
    expect(await statusOf(intray, "/v1/mailbox", from("192.0.2.1", worker.token))).toBe(200);
    clock.time += MINUTE;
    expect(await statusOf(intray, "/v1/mailbox", from("192.0.2.1"))).toBe(401);
  });

  test("cannot pick a new address with a header, unless it comes from a named proxy", async () => {
    const intray = await startIntray({ clock: stoppedClock() });
    const forged = (n) => ({ "x-forwarded-for": `192.0.2.${n % 250}` });
    expect(await useUp(intray, "/v1/setup", forged)).toEqual([200]);
    expect(await statusOf(intray, "/v1/setup", forged(251))).toBe(429);
    expect(await statusOf(intray, "/healthz")).toBe(200);
  });

  test("on one IPv6 network count as one", async () => {
    const intray = await startIntray({ clock: stoppedClock(), trustProxy: ["127.0.0.1"] });
    await useUp(intray, "/v1/mailbox", (n) => from(`2001:db8::${n}`));
    expect(await statusOf(intray, "/v1/mailbox", from("2001:db8::ffff"))).toBe(429);
    expect(await statusOf(intray, "/v1/mailbox", from("2001:db8:0:1::1"))).toBe(401);
  });
});

test("a proxy must be named by its address", async () => {
  await expect(startIntray({ trustProxy: ["localhost"] })).rejects.toThrow(
    "--trust-proxy takes an IP address",
  );
  await startIntray({ trustProxy: ["::1", "10.0.0.0/8"] });
});
