import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { serveCli } from "../support/cli.ts";
import { engines, team } from "../support/intray.ts";
import { update } from "../support/tasks.ts";
import { a2aClient, brief, claim, dialects, next, rest } from "./clients.ts";

test.each(engines)(
  "after a killed server, a subscriber gets a snapshot and then the result, on %s",
  async (engine) => {
    const { intray, requester, worker } = await team({ engine });
    await intray.stop();
    const { data, database } = intray.options;
    const flags = ["--data", data, ...(database ? ["--database", database] : [])];
    const server = await serveCli(flags);
    const agent = createClient({ url: server.url, token: worker.token });

    const jobs = [];
    for (const dialect of dialects) {
      const a2a = await a2aClient(dialect, server.url, requester, worker);
      const stream = a2a.stream("Count", { messageId: dialect });
      await next(stream);
      const task = await update(agent, await claim(agent), "progress", { note: "Half way" });
      jobs.push({ a2a, dialect, task, cut: expect(rest(stream)).rejects.toThrow() });
    }
    await server.stop("SIGKILL");
    await serveCli([...flags, "--port", server.port]);

    for (const { a2a, dialect, task, cut } of jobs) {
      await cut;
      expect((await a2a.submit("Count", { messageId: dialect })).id).toBe(task.task_id);
      const stream = a2a.subscribe(task.task_id);
      expect((await next(stream)).task.status).toMatchObject({
        state: "TASK_STATE_WORKING",
        message: { parts: [{ text: "Half way" }] },
      });
      await update(agent, task, "complete", { result: "42" });
      const events = await rest(stream);
      expect(events.map(brief)).toEqual(["artifact result", "COMPLETED"]);
      expect(events[0].artifactUpdate.artifact.parts).toEqual([{ text: "42" }]);
    }
  },
);
