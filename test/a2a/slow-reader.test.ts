import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { get, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { KiB } from "../../src/contract/limits.ts";
import { update } from "../support/tasks.ts";
import { a2aTeam, claim } from "./clients.ts";

test("a reader that stalls has next to nothing queued for it, and then misses nothing", async () => {
  const { a2a, intray, requester, worker } = await a2aTeam();
  const { id } = await a2a.submit("Report often");
  let task = await claim(worker);

  let serverSide: ServerResponse;
  const watch = ({ request, response }) => {
    if (request.url.endsWith(":subscribe")) serverSide = response;
  };
  subscribe("http.server.request.start", watch);
  onTestFinished(() => void unsubscribe("http.server.request.start", watch));
  const headers = { authorization: `Bearer ${requester.token}`, "a2a-version": "1.0" };
  const [stalled] = await once(
    get(`${intray.url}/a2a/${worker.id}/tasks/${id}:subscribe`, { headers }),
    "response",
  );

  // Each is 96 KiB as JSON, so that the kernel's buffers soon fill.
  const note = "\u0001".repeat(16 * KiB);
  for (let report = 0; report < 120; report++) task = await update(worker, task, "progress", { note });
  await update(worker, task, "fail");
  expect(serverSide.writableNeedDrain).toBe(true);
  expect(serverSide.writableLength).toBeLessThan(256 * KiB);

  const events = (await text(stalled)).match(/(?<=^data: ).*/gm).map((line) => JSON.parse(line));
  expect(events.map(({ task, statusUpdate }) => (task ?? statusUpdate).metadata.intray.revision)).toEqual(
    Array.from({ length: 122 }, (_, index) => index + 2),
  );
});
